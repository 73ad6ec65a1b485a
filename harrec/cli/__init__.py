"""The command line: flags to typed settings, one small function a command."""
