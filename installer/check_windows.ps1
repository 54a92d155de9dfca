# Tries the Windows installer, in PowerShell 7.4 or later: installer/check_windows.ps1 INSTALLER
#
# It installs for the current user and then uninstalls, so it is for a machine without the app.
param([Parameter(Mandatory)] [string] $Installer)
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $true
$prefix = "$env:LOCALAPPDATA\Programs\lmstudio-lab"
$menu = [Environment]::GetFolderPath('Programs')

function Find-Entry { Get-ChildItem $menu -Recurse -Filter 'Language Model Studio*.lnk' }

$setup = Start-Process $Installer '/S /InstallationType=JustMe' -Wait -PassThru
if ($setup.ExitCode) { throw "The installer ended with $($setup.ExitCode)." }
if (-not (Find-Entry)) { throw 'There is no entry in the Start menu.' }
Set-Location (New-Item -ItemType Directory (Join-Path $env:TEMP (New-Guid)))
& "$prefix\python.exe" -I -X utf8 "$PSScriptRoot\..\scripts\main_job.py"

# What a double click does. pythonw is the Python that has no console.
Invoke-Item 'my work.lmstudio'
$deadline = (Get-Date).AddMinutes(2)
do {
    if ((Get-Date) -gt $deadline) { throw 'A double click did not open the file.' }
    Start-Sleep 1
    $app = Get-Process | Where-Object {
        $_.Path -eq "$prefix\pythonw.exe" -and $_.MainWindowTitle -like '*my work.lmstudio*'
    }
} until ($app)
$app | Stop-Process -PassThru | Wait-Process

Start-Process "$prefix\Uninstall-LanguageModelStudio.exe" '/S' -Wait
if ((Find-Entry) -or (Test-Path "$prefix\python.exe")) { throw 'The app was left.' }
if (-not (Test-Path 'my work.lmstudio')) { throw "The user's work is gone." }
