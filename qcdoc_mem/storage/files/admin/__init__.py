"""The file store's part of the operator's jobs.

mixin              `FileStore`'s methods for all of these, and for expiry, bearer tokens and token usage
archive            the format of a backup
backup, restore    writing a backup, and putting one back
set_aside          the folders to which a restore moves the earlier data
copying            copying users to or from another store
migration          upgrading a data directory to the current format
shared_summaries   what that migration does to each user
stats, doctor      the `status` and `doctor` commands
damage             finding damaged bookkeeping files, for both of those and for backups
"""
