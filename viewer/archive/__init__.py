"""The dialogs in which an archive is set up, chosen and searched."""
