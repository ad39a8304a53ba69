"""The file store's part of backups, copies, migration, `status` and `doctor`."""
