"""Opening the store that the settings name."""

from qcdoc_mem.config.plugins import load_class, missing_extra_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store

_FILE_STORE = "qcdoc_mem.storage.files.store.FileStore"


def open_store(settings: BackendSettings) -> Store:
    """Only the store that is wanted is imported."""
    if settings.database_url and not settings.storage_class:
        try:
            from qcdoc_mem.storage.postgres.store import PostgresStore
        except ImportError:
            raise InvalidRequestError(f"database_url {missing_extra_message('postgres')}") from None
        return PostgresStore(settings)
    store: Store = load_class("storage_class", settings.storage_class or _FILE_STORE, "load", "update")(settings)
    return store
