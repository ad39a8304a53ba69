"""The service method that lists who read memory."""

from datetime import date

from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import AuditResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.text.words import fold

AUDIT_OUTCOMES = ("ok", "empty", "error", "refused")


class AuditMethods(ServiceBase):
    """The part of `MemoryService` for the audit."""

    def audit(
        self,
        *,
        actor: str | None = None,
        operation: str | None = None,
        project: str | None = None,
        outcome: str | None = None,
        query: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        limit: int = 50,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> AuditResult:
        """List who read memory, and which calls a bearer token was refused.

        Args:
            actor: Only the calls of this client, token or interface.
            operation: Only this operation, such as `search`. A tool's name, such as `memory_search`, works too.
            project: Only the calls that named this project.
            outcome: Only this outcome: `ok`, `empty`, `error` or `refused`.
            query: Only the calls whose query contains this text, in upper or lower case.
            since: Only the calls at this time or later.
            until: Only the calls at this time or earlier. A date includes its whole day.
            limit: The most entries to return.
            user_id: Only this user. Leave it out for everyone.
            agent_name: Only this agent. Leave it out for all agents.

        Returns:
            The entries, with the latest first.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        required_values = {
            "actor": arguments.parse_optional_name(actor, "actor"),
            "operation": _parse_operation(operation),
            "project": arguments.parse_optional_name(project, "project"),
            "outcome": arguments.parse_choice(outcome, "outcome", AUDIT_OUTCOMES) if outcome else None,
            "agent_name": parse_agent_name(agent_name),
        }
        query_text = fold(arguments.parse_optional_name(query, "query") or "")
        first, last = arguments.parse_period(since, until)

        def matches(record: AuditRecord) -> bool:
            if (first and record.at < first) or (last and record.at > last):
                return False
            for field, value in required_values.items():
                if value is not None and getattr(record, field) != value:
                    return False
            return query_text in fold(record.query or "")

        audit_log = self._engine("audit").parts.audit
        limit = arguments.parse_int(limit, "limit", minimum=1)
        return AuditResult(
            entries=call_backend(audit_log.list_entries, self._user_or_everyone(user_id), matches, limit)
        )


def _parse_operation(value: object) -> str | None:
    """Return an operation's name as the audit records it, which is without a tool's `memory_` prefix."""
    operation = arguments.parse_optional_name(value, "operation")
    if operation is None:
        return None
    return operation.lower().removeprefix("memory_")
