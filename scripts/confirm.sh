#!/usr/bin/env bash
# Builds every repro.cu below the given folders with plain nvcc, as its own header says, and runs it.
# Prints one line for each, and fails unless every one shows its bug. Needs nvcc on PATH and a GPU.
set -euo pipefail

confirm() {
  local scratch command status=0
  scratch=$(mktemp -d)
  cp "$1" "$scratch/repro.cu"
  command=$(sed -n 's|^// Build: nvcc ||p' "$1")
  # xargs undoes the quoting of the flags without giving them to a shell.
  (cd "$scratch" && { xargs nvcc -w <<<"$command" || exit 3; } && ./repro) >"$scratch/log" 2>&1 || status=$?
  case $status in
    1) echo "confirmed: $1" ;;
    0) echo "NOT WRONG: $1" ;;
    *) echo "FAILED: $1: $(head -n 3 "$scratch/log")" ;;
  esac
  rm -r "$scratch"
  [[ $status == 1 ]]
}
export -f confirm

# shellcheck disable=SC2016 # $1 is for the inner shell.
find "${@:-findings}" -name repro.cu -print0 | sort -z | xargs -0 -r -n 1 -P "$(nproc)" bash -c 'confirm "$1"' _
