"""Files and folders, local or at a URL."""
