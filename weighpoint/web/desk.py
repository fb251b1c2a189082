"""The one way in which pages and the API reach participants, so the one place that checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from fastapi import HTTPException

from streams.delivery.routes import handover
from streams.errors import WeighpointError
from streams.events.schema import Event
from streams.monitor.actions import Action
from streams.monitor.participant import Participant
from streams.store import lists, people
from streams.store.contract import Receipt
from weighpoint.web import commands
from weighpoint.web.accounts import Who
from weighpoint.web.audit import LISTED
from weighpoint.web.changes import Changes
from weighpoint.web.site import Site

MAX_ACTIONS = 5000


@dataclass(frozen=True)
class Desk:
    site: Site
    who: Who

    def scope(self, coach: str | None) -> str | None:
        """Whose people to list. Only a manager has a choice."""
        return coach if self.who.role == "manager" else self.who.coach

    def sees(self, participant: Participant) -> bool:
        summary = participant.summary
        return summary is not None and self.scope(summary.coach) == summary.coach

    def page(
        self, name: str, coach: str | None, search: str, number: int, size: int
    ) -> tuple[list[Participant], bool]:
        """A page of a list, or of a search, and whether another follows."""
        store, scope, offset = self.site.store, self.scope(coach), (number - 1) * size
        if search:
            found = people.search(store, search, scope)
            if name not in (lists.WORKLIST, lists.ROSTER):
                found = [each for each in found if name in each.listings]
            found = found[offset : offset + size + 1]
        else:
            found = people.listed(store, lists.of(name, scope), limit=size + 1, offset=offset)
        return self.listing(found[:size]), len(found) > size

    def listing(self, participants: Sequence[Participant]) -> list[Participant]:
        shown = [each for each in participants if self.sees(each)]
        self.site.audit.note_daily(self.who, LISTED, [each.id for each in shown])
        return shown

    def view(self, participant_id: str) -> Participant:
        participant = self._find(participant_id)
        self.site.audit.note(self.who, "viewed", [participant.id])
        return participant

    def do(self, participant_id: str, command: commands.Response | commands.Change) -> None:
        if isinstance(command, commands.Answer):
            self._answer(self._find(participant_id), command)
        elif isinstance(command, commands.Reassign):
            self._hand_over(self._find(participant_id), command)
        else:
            self.change([(participant_id, command)])

    def change(self, changes: Sequence[tuple[str, commands.Change]]) -> None:
        """Makes all of them, or none if any is refused."""
        engine, events = self.site.engine, list[Event]()
        for id, change in changes:
            try:
                maker = Changes(self._find(id), engine.clock(), change.request_id)
                events += self.site.intake.checked(maker.events(change))
            except WeighpointError as error:
                raise WeighpointError(f"{id}: {error}" if changes[1:] else error) from None
        for action in sorted({change.action for _, change in changes}):
            ids = [id for id, change in changes if change.action == action]
            self.site.audit.note(self.who, action, ids)
        self.site.intake.enter(events)

    def coaches(self) -> list[str]:
        """Those who have participants or a sign-in."""
        users = (user.who.coach for user in self.site.accounts.users.all().values())
        return sorted(filter(None, {*self.site.coaches(), *users}))

    def _hand_over(self, before: Participant, command: commands.Reassign) -> None:
        # A slip of the finger would hand someone to a worklist that nobody reads.
        if self.who.role != "manager" and command.coach not in self.coaches():
            raise WeighpointError(f"There is no coach {command.coach!r}.")
        self.change([(before.id, command)])
        engine = self.site.engine
        if after := people.find(engine.store, before.id):
            messages = handover(engine.routes, before, after, engine.clock())
            engine.store.write([], Receipt(messages=messages))

    def _find(self, participant_id: str) -> Participant:
        return self._own(people.find(self.site.store, participant_id))

    def _own(self, participant: Participant | None) -> Participant:
        """Another coach's participant is answered like one who does not exist."""
        if participant is None or not self.sees(participant):
            raise HTTPException(404, "There is no such participant among yours.")
        return participant

    def _answer(self, seen: Participant, command: commands.Response) -> None:
        def log(participant: Participant) -> None:
            actions = self._own(participant).actions  # they may be erased or reassigned by now
            if len(actions) >= MAX_ACTIONS:
                raise WeighpointError(f"A participant can have {MAX_ACTIONS:,} actions at most.")
            if all(action.id != command.request_id for action in actions):
                actions += self._actions(participant, command)

        log(seen)  # a trial, so that a refusal is not audited as a change
        self.site.audit.note(self.who, command.action, [seen.id])
        self.site.engine.update([seen.id], log)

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

        now, today = self.site.engine.clock(), self.site.today(participant.history.zone)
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
