"""The one way in which pages and the API reach participants, so the one place that checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from streams.database import lists
from streams.engine.batch import Batch
from streams.errors import WeighpointError
from streams.events.schema import Event
from streams.monitor.actions import Action
from streams.monitor.participant import Participant
from weighpoint.web import commands
from weighpoint.web.accounts import Who
from weighpoint.web.audit import LISTED
from weighpoint.web.changes import Changes
from weighpoint.web.site import Site

MAX_ACTIONS = 5000
_MOVED_AT_ONCE = 200


class NotYours(WeighpointError):
    """Another coach's participant is answered like one who does not exist."""

    def __init__(self) -> None:
        super().__init__("There is no such participant among yours.")


@dataclass(frozen=True)
class Desk:
    site: Site
    who: Who

    def scope(self, coach: str | None) -> str | None:
        """Whose people to list. Only a manager has a choice."""
        return coach if self.who.role == "manager" else self.who.coach

    def sees(self, participant: Participant) -> bool:
        coach = participant.details.coach
        return self.scope(coach) == coach

    def page(
        self, name: lists.List, coach: str | None, search: str, number: int, size: int
    ) -> tuple[list[Participant], bool]:
        """A page of a list, or of a search, and whether another follows."""
        db, scope, offset = self.site.db, self.scope(coach), (number - 1) * size
        if search:
            ids = lists.search(db, name, scope, search, size + 1, offset)
        else:
            ids = lists.page(db, name, scope, size + 1, offset)
        return self.listing(self.site.people.some(ids[:size])), len(ids) > size

    def listing(self, participants: Sequence[Participant]) -> list[Participant]:
        shown = [each for each in participants if self.sees(each)]
        self.site.audit.note_daily(self.who, LISTED, [each.id for each in shown])
        return shown

    def view(self, participant_id: str) -> Participant:
        participant = self._own(next(iter(self.site.people.whole([participant_id])), None))
        self.site.audit.note(self.who, "viewed", [participant.id])
        return participant

    def do(self, participant_id: str, command: commands.Response | commands.Change) -> None:
        if isinstance(command, commands.Answer):
            self._answer(self._own(self.site.people.find(participant_id)), command)
            return
        if isinstance(command, commands.Reassign):
            self._own(self.site.people.find(participant_id))
            command = command.model_copy(update={"coach": self.coach_named(command.coach)})
        self.change([(participant_id, command)])

    def hand_over(self, ids: Sequence[str], coach: str) -> None:
        move = commands.Reassign(action="reassign", coach=self.coach_named(coach))
        for first in range(0, len(ids), _MOVED_AT_ONCE):
            self.change([(id, move) for id in ids[first : first + _MOVED_AT_ONCE]])

    def change(self, changes: Sequence[tuple[str, commands.Change]]) -> None:
        """Makes all of them, or none if any is refused."""
        engine, events = self.site.engine, list[Event]()
        found = {each.id: each for each in self.site.people.whole([id for id, _ in changes])}
        for id, change in changes:
            participant = self._own(found.get(id))
            try:
                maker = Changes(participant, engine.clock(), change.request_id)
                events += self.site.intake.checked(maker.events(change))
            except WeighpointError as error:
                raise WeighpointError(f"{id}: {error}" if changes[1:] else error) from None
        for action in sorted({change.action for _, change in changes}):
            ids = [id for id, change in changes if change.action == action]
            self.site.audit.note(self.who, action, ids)
        moves = any(isinstance(change, commands.Reassign) for _, change in changes)
        self.site.intake.enter(events, self.who.name, hands_over=moves)

    def coaches(self) -> list[str]:
        """Those who have participants, a sign-in or an invitation."""
        known = {*self.site.coaches(), *self.site.accounts.coaches()}
        return sorted(filter(None, known), key=lambda coach: (coach.casefold(), coach))

    def coach_named(self, typed: str) -> str:
        """In the spelling that is in use, or "tom baker" would hide someone from Tom Baker."""
        known = self.coaches()
        if typed in known:
            return typed
        if alike := [coach for coach in known if _spelling(coach) == _spelling(typed)]:
            return alike[0]
        if self.who.role != "manager":
            raise WeighpointError(f"There is no coach {typed!r}.")
        return typed

    def _own(self, participant: Participant | None) -> Participant:
        if participant is None or not self.sees(participant):
            raise NotYours
        return participant

    def _answer(self, seen: Participant, command: commands.Response) -> None:
        def actions(participant: Participant) -> list[Action]:
            earlier = self._own(participant).actions  # they may be reassigned by now
            if len(earlier) >= MAX_ACTIONS:
                raise WeighpointError(f"A participant can have {MAX_ACTIONS:,} actions at most.")
            is_new = all(action.id != command.request_id for action in earlier)
            return self._actions(participant, command) if is_new else []

        actions(seen)  # a trial, so that a refusal is not audited as a change
        self.site.audit.note(self.who, command.action, [seen.id])
        self.site.engine.apply(Batch(ids=[seen.id], by=self.who.name, answer=actions))

    def _actions(self, participant: Participant, command: commands.Response) -> list[Action]:
        alerts = participant.pending_alerts
        if command.alert_ids is not None:
            alerts = [alert for alert in participant.open_alerts if alert.id in command.alert_ids]
        elif isinstance(command, commands.Reopen):
            alerts = [alert for alert in participant.open_alerts if alert not in alerts]
        if not alerts and not isinstance(command, commands.Contact):
            raise WeighpointError(
                f"There is no open alert to {command.action}. It may be resolved."
            )

        now, today = self.site.engine.clock(), self.site.today(participant.zone)
        made = (now, today, self.who.name, tuple(alert.id for alert in alerts))
        id = command.request_id
        match command:
            case commands.Snooze(days=days):
                return [Action(id, "snooze", *made, until=today + timedelta(days))]
            case commands.Close(reason=reason):
                return [Action(id, "close", *made, note=reason)]
            case commands.Contact(method=method, outcome=outcome, note=note, days=wait):
                actions = [Action(id, "contact", *made, method=method, outcome=outcome, note=note)]
                if wait and alerts:
                    actions.append(Action(f"{id}+", "snooze", *made, until=today + timedelta(wait)))
                return actions
            case _:
                return [Action(id, command.action, *made)]


def _spelling(coach: str) -> list[str]:
    return coach.casefold().split()
