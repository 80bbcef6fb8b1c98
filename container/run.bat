@echo off
rem Runs a command in the course's container, on the current folder. See docs/container.md.
rem
rem   run.bat nbgrader autograde 02-mlp-scratch
rem   run.bat formgrader
setlocal
for %%F in ("%~dp0..") do set "CLONE=%%~fF"
if not defined MLP_COURSE_PORT set "MLP_COURSE_PORT=8888"

if "%~1"=="" goto no_command
docker info >nul 2>nul
if errorlevel 1 goto no_docker

rem A build with nothing to do takes a moment, and keeps the image in step with the clone.
docker image inspect mlp-course >nul 2>nul
if errorlevel 1 goto first_build
docker build --quiet -t mlp-course -f "%CLONE%\container\Dockerfile" "%CLONE%" >nul
if errorlevel 1 echo The image could not be brought up to date, so the last one is used.
goto run
:first_build
echo Building the image. This takes a few minutes, and only this once.
docker build -t mlp-course -f "%CLONE%\container\Dockerfile" "%CLONE%"
if errorlevel 1 goto not_built

:run
rem Read-only, so that a file cannot be written where it would vanish with the container.
set "OPTIONS=--rm --interactive --tty --read-only --volume /etc --volume /tmp --volume mlp-course-home:/data"
if "%~1"=="formgrader" set "OPTIONS=%OPTIONS% --publish 127.0.0.1:%MLP_COURSE_PORT%:%MLP_COURSE_PORT% --env MLP_COURSE_PORT"
rem In the container, C:\Users\me\course is /C/Users/me/course.
set "HERE=%CD%"
set "INSIDE=%HERE::=%"
set "INSIDE=/%INSIDE:\=/%"
docker run %OPTIONS% --workdir "%INSIDE%" --volume "%HERE%:%INSIDE%" --volume "%CLONE%\solutions:/solutions:ro" mlp-course %*
exit /b %errorlevel%

:no_command
echo Give a command, such as:  run.bat nbgrader autograde 02-mlp-scratch  or:  run.bat formgrader
exit /b 1
:no_docker
echo Docker does not answer. Install Docker Desktop, start it, and try again.
exit /b 1
:not_built
echo The image could not be built, for the reason above.
exit /b 1
