"""The report and the script that a workspace exports."""
