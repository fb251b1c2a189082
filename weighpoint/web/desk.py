"""The one way in which pages and the API reach participants, so the one place that checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from streams.database import lists, roster
from streams.engine.batch import Batch
from streams.errors import WeighpointError
from streams.events.schema import Event
from streams.monitor.actions import Action
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.participant import Participant
from weighpoint.web import commands, words
from weighpoint.web.accounts import Who
from weighpoint.web.audit import LISTED
from weighpoint.web.changes import Changes
from weighpoint.web.site import Site
from weighpoint.web.slips import RowsRefused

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

    def runs(self, group: str) -> bool:
        """Whether they have someone in this class. Leavers count only once everyone has left."""
        db = self.site.db
        groups = lists.groups if group in lists.groups(db, None) else roster.groups
        return self.who.role == "manager" or group in groups(db, self.who.coach)

    def shows_risk(self, participant: Participant) -> bool:
        """During a hold-out a coach sees nobody's, or its absence would show who is held out."""
        if self.who.role == "manager":
            return not participant.held_out
        return not self.site.rules_of(participant).holdout_percent

    def programs(self) -> list[str]:
        """Those to filter by: none, unless there is a choice."""
        site, is_manager = self.site, self.who.role == "manager"
        names = site.program_names() if is_manager else lists.programs(site.db, self.who.coach)
        return names if len(names) > 1 else []

    def page(
        self, name: lists.List, filters: roster.Filters, number: int, size: int
    ) -> tuple[list[Participant], bool]:
        """A page of a list, or of a search, and whether another follows."""
        db, scope, offset = self.site.db, self.scope(filters.coach), (number - 1) * size
        search, program = filters.search, filters.program
        if search:
            ids = lists.search(db, name, scope, search, size + 1, offset, program=program)
        else:
            ids = lists.page(db, name, scope, size + 1, offset, program=program)
        return self.page_of(ids, size)

    def roster(
        self, filters: roster.Filters, number: int, size: int
    ) -> tuple[list[Participant], bool]:
        own = filters._replace(coach=self.scope(filters.coach))
        return self.page_of(roster.page(self.site.db, own, size + 1, (number - 1) * size), size)

    def page_of(self, ids: Sequence[str], size: int) -> tuple[list[Participant], bool]:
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
        if isinstance(command, commands.Response):
            self._answer(self._own(self.site.people.find(participant_id)), command)
            return
        if isinstance(command, commands.Reassign):
            self._own(self.site.people.find(participant_id))
            command = command.model_copy(update={"coach": self.coach_named(command.coach)})
        if isinstance(command, commands.Edit) and command.group:
            self._own(self.site.people.find(participant_id))
            command = command.model_copy(update={"group": self.group_named(command.group)})
        if isinstance(command, commands.Move):
            self.move([participant_id], command)
        else:
            self.change([(participant_id, command)])

    def hand_over(self, ids: Sequence[str], coach: str) -> None:
        self._change_all(ids, commands.Reassign(action="reassign", coach=self.coach_named(coach)))

    def regroup(self, ids: Sequence[str], group: str) -> None:
        self._change_all(ids, commands.Edit(action="edit", group=self.group_named(group)))

    def move(self, ids: Sequence[str], command: commands.Move) -> None:
        if self.who.role != "manager":
            raise WeighpointError("Only a manager can move someone to another program.")
        self.site.program_named(command.program)
        self._change_all(ids, command)

    def change(self, changes: Sequence[tuple[str, commands.Change | commands.Mark]]) -> None:
        """Makes all of them, or none if any is refused."""
        site, events, faults = self.site, list[Event](), dict[str, WeighpointError]()
        found = {each.id: each for each in site.people.whole([id for id, _ in changes])}
        for id, change in changes:
            participant = self._own(found.get(id))
            try:
                maker = Changes(participant, site.programs, site.engine.clock(), change.request_id)
                events += site.intake.checked(maker.events(change))
            except WeighpointError as error:
                if len(changes) == 1 and not isinstance(change, commands.Mark):
                    raise
                faults[id] = error
        if faults:
            raise RowsRefused(faults, {id: words.name_and_id(found[id]) for id in faults})
        for action in sorted({change.action for _, change in changes}):
            ids = [id for id, change in changes if change.action == action]
            site.audit.note(self.who, action, ids)
        site.intake.enter(events, self.who.name)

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

    def group_named(self, typed: str) -> str:
        """In the spelling that is in use, or they would be missing from its sheet."""
        known = roster.groups(self.site.db, None)
        alike = (group for group in known if _spelling(group) == _spelling(typed))
        name = typed if typed in known else next(alike, typed)
        if name in known and not self.runs(name):  # joining it would give them its calendar
            raise WeighpointError(f"None of your people is in {name}. Ask a manager to move them.")
        return name

    def _change_all(self, ids: Sequence[str], change: commands.Change) -> None:
        for first in range(0, len(ids), _MOVED_AT_ONCE):
            self.change([(id, change) for id in ids[first : first + _MOVED_AT_ONCE]])

    def _own(self, participant: Participant | None) -> Participant:
        if participant is None or not self.sees(participant):
            raise NotYours
        return participant

    def _answer(self, seen: Participant, command: commands.Response) -> None:
        def actions(participant: Participant) -> list[Action]:
            earlier = self._own(participant).details.actions  # they may be reassigned by now
            if len(earlier) >= MAX_ACTIONS:
                raise WeighpointError(f"A participant can have {MAX_ACTIONS:,} actions at most.")
            is_new = all(action.id != command.request_id for action in earlier)
            return self._actions(participant, command) if is_new else []

        actions(seen)  # a trial, so that a refusal is not audited as a change
        self.site.audit.note(self.who, command.action, [seen.id])
        self.site.engine.apply(Batch(ids=[seen.id], by=self.who.name, answer=actions))

    def _actions(self, participant: Participant, command: commands.Response) -> list[Action]:
        if isinstance(command, commands.Amendment):
            return [self._amended(participant, command)]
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
        ids = participant.with_their_concerns([alert.id for alert in alerts])
        made = partial(
            Action,
            at=now,
            on=today,
            by=self.who.name,
            alert_ids=ids,
            weighed_on=participant.last_weighed,
        )
        id = command.request_id
        match command:
            case commands.Snooze(days=days):
                return [made(id, "snooze", until=today + timedelta(days))]
            case commands.Close(reason=reason):
                return [made(id, "close", note=reason)]
            case commands.Contact(method=method, outcome=outcome, note=note, days=wait):
                actions = [made(id, "contact", method=method, outcome=outcome, note=note)]
                # A safety alert is never hidden along with another concern.
                alone = len({alert.concern for alert in alerts}) == 1
                hidden = [alert.id for alert in alerts if alone or alert.kind not in SAFETY_KINDS]
                if wait and hidden:
                    ids, until = participant.with_their_concerns(hidden), today + timedelta(wait)
                    actions.append(made(f"{id}+", "snooze", alert_ids=ids, until=until))
                return actions
            case _:
                return [made(id, command.action)]

    def _amended(self, participant: Participant, command: commands.Amendment) -> Action:
        contacts = {a.replaces or a.id: a for a in participant.actions if a.kind == "contact"}
        if (contact := contacts.get(command.target)) is None:
            raise WeighpointError("That contact is no longer there. Someone may have withdrawn it.")
        id, now = command.request_id, self.site.engine.clock()
        if isinstance(command, commands.WithdrawContact):
            today = self.site.today(participant.zone)
            return Action(id, "withdraw", now, today, self.who.name, replaces=command.target)
        # It keeps its day and whoever made the contact. The log says who edited it.
        said = command.model_dump(include={"method", "outcome", "note"})
        return replace(contact, id=id, at=now, replaces=command.target, **said)


def _spelling(name: str) -> list[str]:
    return name.casefold().split()
