"""The data that memory stores and passes around: records, changes, proposals and reasons."""
