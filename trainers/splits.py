"""Splits by person. Each person draws a lot from their id, so retraining holds the same out."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from trainers.datasets import Dataset


def lots(person: np.ndarray, salt: str = "") -> np.ndarray:
    """For each row, its person's number between 0 and 1."""
    whose, people = pd.factorize(person)
    digests = (blake2b(f"{salt}\n{each}".encode(), digest_size=6).digest() for each in people)
    drawn: np.ndarray = np.array([int.from_bytes(digest) / 2**48 for digest in digests])[whose]
    return drawn


def standing(dataset: Dataset, salt: str = "") -> np.ndarray:
    """For each row, its person's place from 0 to 1 among those of their class, by lot."""
    rows = pd.DataFrame({"label": dataset.label, "lot": lots(dataset.person, salt)})
    people = rows.groupby(dataset.person).max()
    in_class = people.groupby("label")["lot"]
    place = (in_class.rank(method="first") - 0.5) / in_class.transform("size")
    return place.loc[dataset.person].to_numpy()


def folds(dataset: Dataset, count: int, salt: str = "") -> list[np.ndarray]:
    """Stratified folds, each as a mask of its rows. The first has the lowest lots."""
    fold = (standing(dataset, salt) * count).astype(int)
    return [fold == number for number in range(count)]
