@"%PREFIX%\python.exe" -I "%PREFIX%\installer\finish.py"
