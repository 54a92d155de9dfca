#!/bin/sh
# Removes Language Model Studio, and none of your work.
here=$(dirname "$0")
exec "$here/bin/python" -I "$here/installer/uninstall.py"
