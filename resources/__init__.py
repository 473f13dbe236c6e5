"""Files that ship with the program. Installed as `echoapp.resources`."""
