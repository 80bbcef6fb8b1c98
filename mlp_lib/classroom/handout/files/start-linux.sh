#!/bin/sh
# Starts the course on Linux and macOS. The first start sets it up, which needs the internet.
cd "$(dirname "$0")" || exit 1

stop() {
  printf '\n%s\n' "$1" >&2
  [ -t 0 ] && printf 'Press Enter to close. ' && read -r _
  exit 1
}
colab="Use Google Colab instead: README.md says how."

[ -f setup/launch.py ] || stop "Unzip the whole handout, and start this file from inside it."
data=${XDG_DATA_HOME:-$HOME/.local/share}
case "$(uname -s) $(uname -m)" in
  "Linux x86_64") system=linux kind=linux-x86_64-gnu ;;
  "Linux aarch64") system=linux-arm kind=linux-aarch64-gnu ;;
  Darwin*) system=macos kind=macos-x86_64-none data="$HOME/Library/Application Support" ;;
  *) stop "MXNet does not run on $(uname -s) with the processor $(uname -m). $colab" ;;
esac
if [ $system = macos ] && ! arch -x86_64 true 2>/dev/null; then
  stop "MXNet has no build for macOS on Apple silicon. Use Google Colab or the dev container: README.md says how.
Or run  softwareupdate --install-rosetta  in Terminal, and start again. Apple is reported to end Rosetta with macOS 28."
fi

# Unpacked outside the handout, which may be on a disk that lets no program run.
home=${MLP_COURSE_HOME:-$data/mlp-course}
uv="$home/uv-$(cksum <"setup/uv-$system.gz" | cut -d ' ' -f 1)"
if [ ! -x "$uv" ]; then
  { mkdir -p "$home" && gzip -dc "setup/uv-$system.gz" >"$uv.$$" && chmod +x "$uv.$$" && mv "$uv.$$" "$uv"; } ||
    stop "Nothing could be unpacked into $home. Is the disk full, or the download cut short?"
fi
"$uv" --version >/dev/null || stop "This machine cannot run the course's installer. $colab"

export MLP_COURSE_HOME="$home" UV_SYSTEM_CERTS="${UV_SYSTEM_CERTS:-1}"
any_python="cpython->=3.11,<3.15-$kind"
if ! "$uv" python find --no-project "$any_python" >/dev/null 2>&1; then
  echo "Fetching Python."
  "$uv" python install --no-bin "cpython-3.14-$kind" ||
    stop "Python could not be fetched, for the reason above. Check your connection, and start again."
fi
exec "$uv" run --no-project --python "$any_python" python -I setup/launch.py "$kind" "$@"
