@echo off
rem Starts the course on Windows. The first start sets it up, which needs the internet.
setlocal
pushd "%~dp0"
if not exist setup\launch.py goto zipped
if not defined MLP_COURSE_HOME set "MLP_COURSE_HOME=%LOCALAPPDATA%\mlp-course"
if not defined UV_SYSTEM_CERTS set "UV_SYSTEM_CERTS=1"
set "KIND=windows-x86_64-none"
rem Only uv's own Python: one from the Microsoft Store has its writes to AppData redirected.
set "UV_MANAGED_PYTHON=1"
set "UV_PYTHON_INSTALL_DIR=%MLP_COURSE_HOME%\python"
rem Copies, since OneDrive breaks the hard links that uv would make into its cache.
set "UV_CACHE_DIR=%MLP_COURSE_HOME%\cache"
set "UV_LINK_MODE=copy"
set "UV_PYTHON_PREFERENCE="
set "UV_NO_MANAGED_PYTHON="

setup\uv.exe --version >nul
if errorlevel 1 goto blocked
setup\uv.exe python find --no-project "cpython->=3.11,<3.15-%KIND%" >nul 2>nul
if not errorlevel 1 goto launch
echo Fetching Python.
setup\uv.exe python install --no-bin --no-registry "cpython-3.14-%KIND%"
if errorlevel 1 goto offline

:launch
setup\uv.exe run --no-project --python "cpython->=3.11,<3.15-%KIND%" python -I setup\launch.py %KIND% %*
if %errorlevel% neq 0 goto stop
exit /b 0

:zipped
echo Right-click the handout's zip, choose Extract All, and start this file in the new folder.
goto stop
:blocked
echo This machine cannot run the course's installer. If Windows blocked it, right-click the zip, choose
echo Properties, tick Unblock, and extract it again. Or use Google Colab instead: README.md says how.
goto stop
:offline
echo Python could not be fetched, for the reason above. Check your connection, and start again.
:stop
pause
exit /b 1
