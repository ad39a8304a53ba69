"""The service methods that report on memory's health and keep it in order."""

from collections.abc import Mapping
from typing import cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.operations.note_plans import NoteRetention
from qcdoc_mem.results import DoctorResult, PruneResult, ReindexResult, StatusResult
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.settings import Defaults

_EVERY_NOTE_TYPE = "*"


class MaintenanceMethods(ServiceBase):
    """The part of `MemoryService` for the status, the health checks, pruning and reindexing."""

    def status(self, *, user_id: str | None = None, agent_name: str | None = None) -> StatusResult:
        """Report how memory is set up, and what needs attention.

        Args:
            user_id: Only this user's queue, problems and counts. Leave it out for everyone's.
            agent_name: The agent whose categories, prompt version and index are reported.

        Returns:
            The configuration, the state of the queue, any problems, the tokens used, and counts of what is stored.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed.
        """
        user_id = self._user_or_everyone(user_id, agent_name)
        reported = call_backend(self._manager.status, user_id, parse_agent_name(agent_name))
        return cast(StatusResult, {**_default_status(self._defaults), **reported})

    def doctor(self, *, fix: bool = False, user_id: str | None = None) -> DoctorResult:
        """Check the configuration and every stored file. This makes one small call to the model.

        Args:
            fix: Also repair permissions and indexes.
            user_id: Only this user. Leave it out for everyone.

        Returns:
            The result of each check, with a remedy for each one that failed.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this. A failed check raises
                nothing.
        """
        health = self._engine("doctor", writes=bool(fix)).parts.operations.health
        config_file = self._defaults.config_file
        detail = f"{config_file} is valid" if config_file else "there is no config file, so defaults apply"
        checks = [make_check("config", detail)]
        checks += call_backend(health.run_checks, self._user_or_everyone(user_id), fix=bool(fix))
        return DoctorResult(ok=all(check["ok"] or check["fixed"] for check in checks), checks=checks)

    def prune(
        self,
        *,
        history_days: float | None = None,
        audit_days: float | None = None,
        turn_days: float | None = None,
        project: str | None = None,
        note_days: float | None = None,
        whole_project: bool = False,
        dry_run: bool = False,
        user_id: str | None = None,
    ) -> PruneResult:
        """Delete old history, audit entries, kept turns and notes.

        Notes are deleted in a commit, which can be undone. Everything else is deleted permanently. If no age is given,
        notes are deleted according to the `note_retention_days` setting.

        Args:
            history_days: Delete the commits that are older than this.
            audit_days: Delete the audit entries that are older than this.
            turn_days: Delete the kept turns that are older than this.
            project: Delete only this project's notes. It cannot be combined with the three ages above.
            note_days: Delete the notes that are older than this.
            whole_project: Delete all the notes of `project`, whatever their age.
            dry_run: Delete nothing, and only count what would be deleted.
            user_id: Only this user. Leave it out for everyone.

        Returns:
            How many records of each kind were deleted, and the commits that deleted the notes.

        Raises:
            QcdocMemError: An argument is wrong, nothing says what to delete, or the backend failed or does not offer
                this.
        """
        history_days = arguments.parse_optional_number(history_days, "history_days")
        audit_days = arguments.parse_optional_number(audit_days, "audit_days")
        turn_days = arguments.parse_optional_number(turn_days, "turn_days")
        note_days = arguments.parse_optional_number(note_days, "note_days")
        engine = self._engine("prune", writes=not dry_run)
        project = arguments.parse_optional_project(project)
        prunes_records = any(days is not None for days in (history_days, audit_days, turn_days))
        if whole_project and not project:
            raise InvalidRequestError("to delete a whole project, prune needs its name")
        if project and prunes_records:
            raise InvalidRequestError("only notes belong to a project, so it cannot be combined with the other ages")
        if whole_project and note_days is not None:
            raise InvalidRequestError("give either an age for notes or a whole project, not both")

        days_by_note_type: Mapping[str, float]
        if whole_project or note_days is not None:
            days_by_note_type = {_EVERY_NOTE_TYPE: note_days or 0}
        elif prunes_records:
            days_by_note_type = {}
        elif engine.settings.note_retention_days:
            days_by_note_type = engine.settings.note_retention_days
        else:
            raise InvalidRequestError(
                "give an age in days for history, audit, turns or notes, or set note_retention_days"
            )
        return call_backend(
            engine.parts.operations.maintenance.prune,
            self._user_or_everyone(user_id),
            NoteRetention(project, days_by_note_type, bool(whole_project)),
            self._actor,
            history_days=history_days,
            audit_days=audit_days,
            turn_days=turn_days,
            dry_run=bool(dry_run),
        )

    def reindex(self, *, user_id: str | None = None) -> ReindexResult:
        """Delete the search indexes and any vectors, and build them again from the records.

        Args:
            user_id: Only this user. Leave it out for everyone.

        Returns:
            How many users and records were indexed, and how many of the records have a vector.

        Raises:
            QcdocMemError: An argument is wrong, the embedder failed, or the backend failed or does not offer this.
        """
        maintenance = self._engine("reindex", writes=True).parts.operations.maintenance
        return call_backend(maintenance.reindex, self._user_or_everyone(user_id))


def _default_status(defaults: Defaults) -> StatusResult:
    """Return a value for every key of the status, since a manager reports only the keys that it knows."""
    return StatusResult(
        backend="custom",
        mode=defaults.memory.mode,
        storage_path=None,
        database=None,
        config_file=str(defaults.config_file) if defaults.config_file else None,
        llm_configured=False,
        model=None,
        extractor="custom",
        pending=0,
        failed=0,
        problems=[],
        advice=None,
        prompt_version=None,
        categories=list(CATEGORIES),
        note_types=[],
        usage=make_usage(),
        usage_by_day={},
        daily_token_limit=None,
        embeddings=None,
        keep_conversations_days=0,
        index=None,
        read_only=False,
        counts=[],
        counts_complete=False,
    )
