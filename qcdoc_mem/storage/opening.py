"""Choosing and opening the store that the settings name."""

from qcdoc_mem.config.plugins import load_class, missing_extra_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store

_FILE_STORE = "qcdoc_mem.storage.files.store.FileStore"


def open_store(settings: BackendSettings) -> Store:
    """Open the `storage_class` if there is one, else PostgreSQL if there is a `database_url`, else the file store.

    Only the chosen store's modules are imported, which keeps commands quick to start.
    """
    if settings.database_url and not settings.storage_class:
        try:
            from qcdoc_mem.storage.postgres.store import PostgresStore
        except ImportError:
            raise InvalidRequestError(f"database_url {missing_extra_message('postgres')}") from None
        return PostgresStore(settings)
    store_class = load_class("storage_class", settings.storage_class or _FILE_STORE, "load", "update")
    store: Store = store_class(settings)
    return store
