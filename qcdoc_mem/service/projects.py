"""Names the project of the git repository in which a coding agent works. Nothing here is public."""

from contextlib import suppress
from pathlib import Path

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.models.notes import parse_project_name, project_key
from qcdoc_mem.operations.git import find_repository
from qcdoc_mem.operations.projects import GitRepository
from qcdoc_mem.service.base import ServiceBase, call_backend


class ProjectNames(ServiceBase):
    """Gives each repository a project name. On a backend without notes, that is simply the repository's name."""

    def name_of(self, repository: GitRepository, user_id: str | None = None) -> str:
        """Return the name that the repository's project has, or would get. Nothing is written."""
        if not self._backend.keeps_notes:
            return parse_project_name(repository.name)
        notes = self._engine("notes").parts.notes
        return call_backend(notes.find_project, self._caller(user_id, None), repository)

    def claim(self, repository: GitRepository, user_id: str | None = None) -> str:
        """Return the name of the repository's project, and record it so that no other repository gets that name."""
        if not self._backend.keeps_notes or self._backend.read_only:
            return self.name_of(repository, user_id)
        notes = self._engine("notes").parts.notes
        return call_backend(notes.claim_project, self._caller(user_id, None), repository)


class WorkingRepository:
    """The git repository, if any, in which a client started a stdio server. Starting a server writes nothing."""

    def __init__(self, project_names: ProjectNames, folder: Path) -> None:
        self._project_names = project_names
        self._repository: GitRepository | None = None
        self._project = ""
        with suppress(QcdocMemError, OSError):  # The server still starts, and its tools report the failure.
            if repository := find_repository(folder):
                self._project = project_names.name_of(repository)
                self._repository = repository

    @property
    def instruction(self) -> str:
        """What the client's model must be told if the project is not named after the folder, else an empty string."""
        if self._repository is None or project_key(self._project) == project_key(self._repository.name):
            return ""
        return f'For the repository at {self._repository.path}, `project` is "{self._project}", not its name.\n\n'

    def claim_before_note(self, project: object, user_id: object) -> None:
        """Record that the project is this repository's, if the default user is about to write a note in it.

        The arguments come straight from a tool call, and have not been validated.
        """
        if self._repository is None or not isinstance(project, str) or user_id is not None:
            return
        if project_key(project.strip()) == project_key(self._project):
            self._project_names.claim(self._repository)
