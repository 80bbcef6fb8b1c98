@echo off
rem Starts the course on Windows. The first start sets it up, which needs the internet.
setlocal
pushd "%~dp0"
if not exist setup\launch.py goto zipped
if not defined MLP_COURSE_HOME set "MLP_COURSE_HOME=%LOCALAPPDATA%\mlp-course"
if not defined UV_SYSTEM_CERTS set "UV_SYSTEM_CERTS=1"
set "KIND=windows-x86_64-none"

setup\uv.exe --version >nul
if errorlevel 1 goto blocked
setup\uv.exe python find --no-project "cpython->=3.11,<3.15-%KIND%" >nul 2>nul
if not errorlevel 1 goto launch
echo Fetching Python.
setup\uv.exe python install --no-bin --no-registry "cpython-3.14-%KIND%"
if errorlevel 1 goto offline

:launch
setup\uv.exe run --no-project --python "cpython->=3.11,<3.15-%KIND%" python -I setup\launch.py %KIND% %*
exit /b %errorlevel%

:zipped
echo Right-click the handout's zip, choose Extract All, and start this file in the new folder.
goto stop
:blocked
echo This machine cannot run the course's installer. Use Google Colab instead: README.md says how.
goto stop
:offline
echo Python could not be fetched, for the reason above. Check your connection, and start again.
:stop
pause
exit /b 1
