#!/bin/sh
exec "$PREFIX/bin/python" -I "$PREFIX/installer/finish.py"
