"""The command line: absl flags to typed settings, one small function a command."""
