"""Baseline fields. The clinical ones follow Table 1 of the Tokyo study."""

import math

from numpy.random import Generator

from streams.events.schema import Profile


def draw_profile(rng: Generator, least_bmi: float = 35) -> tuple[Profile, float, float]:
    """A profile, the starting weight, and the log of their relative hazard of dropping out."""

    def share(probability: float) -> bool:
        return bool(rng.random() < probability)

    male, diabetes = share(0.42), share(0.765)
    age = round(min(max(rng.normal(49.3, 14.3), 18), 80))
    bmi = min(least_bmi + rng.gamma(0.7, 10), 80)
    height = rng.normal(170 if male else 157, 6)
    waist = 123 + 1.1 * (bmi - 42) + rng.normal(0, 9.6)
    psychiatric, smoker, active = share(0.402), share(0.25), share(0.4)
    encouraged = share(0.5)
    profile: Profile = {
        "age": age,
        "sex": "male" if male else "female",
        "height_cm": round(height),
        "bmi": round(bmi, 1),
        "waist_cm": round(waist),
        "systolic_bp": round(rng.normal(131.3, 17)),
        "hba1c": round(5.2 + rng.gamma(1.4, 2.13) if diabetes else rng.normal(5.6, 0.3), 1),
        "diabetes": diabetes,
        "oral_antidiabetic": diabetes and share(0.5 / 0.765),
        "insulin": diabetes and share(0.2255 / 0.765),
        "glp1": diabetes and share(0.1373 / 0.765),
        "hypertension": share(0.667),
        "psychiatric_disease": psychiatric,
        "depression": psychiatric and share(0.1373 / 0.402),
        "insomnia": psychiatric and share(0.2353 / 0.402),
        # The rest have no published share; these are plausible guesses.
        "antipsychotic": psychiatric and share(0.25),
        "smoker": smoker,
        "daily_activity": active,
        "daily_fruit_vegetables": share(0.55),
        "past_high_glucose": diabetes or share(0.3),
        "family_diabetes": str(rng.choice(["none", "second_degree", "first_degree"])),
        "encouraged_to_walk": encouraged,
    }
    profile["bp_medication"] = bool(profile["hypertension"]) and age >= 35
    # Small on purpose: in real programs these fields predict dropout with an AUC of 0.55-0.65.
    frailty = -0.016 * (age - 49) - 0.35 * (diabetes - 0.765) + 0.01 * (waist - 123)
    frailty += 0.3 * (smoker - 0.25) - 0.2 * (active - 0.4) - 0.15 * (encouraged - 0.5)
    return profile, bmi * math.pow(height / 100, 2), frailty
