#!/usr/bin/env bash
# Builds every repro.cu below the given folders with plain nvcc, as its own header says, and runs it.
# Prints one line for each, and fails unless every one that was found with this nvcc shows its bug.
# Needs nvcc on PATH and a GPU.
# A repro.ptx is assembled first if the header says so. That of a crash stands alone.
# The reproducer of a crash shows its bug by not compiling.
# One that is marked as interpreted or read from the code, and that the GPU cannot run, is judged again by cufold if
# that is on PATH.
set -euo pipefail

confirm() {
  local scratch assembly command found_with status=0 how=confirmed
  scratch=$(mktemp -d)
  cp "$(dirname "$1")"/repro.* "$scratch"
  assembly=$(sed -n 's|^// Assemble: nvcc ||p' "$1")
  command=$(sed -n 's|^// Build: nvcc ||p' "$1")
  # xargs undoes the quoting of the flags without giving them to a shell.
  if [[ -e $(dirname "$1")/crash.json ]]; then
    # The same command must work on an empty file, or its failure would say nothing.
    if (cd "$scratch" && mkdir empty && cd empty && touch repro.cu && { sed '/^.visible/,$d' ../repro.ptx >repro.ptx || true; } &&
      xargs nvcc -w <<<"$command") >"$scratch/log" 2>&1; then
      (cd "$scratch" && timeout 300 xargs nvcc -w <<<"$command") >"$scratch/log" 2>&1 || status=1
    else
      status=3
    fi
  else
    (cd "$scratch" && { xargs -r nvcc -w <<<"$assembly" && xargs nvcc -w <<<"$command" || exit 3; } && ./repro) >"$scratch/log" 2>&1 || status=$?
  fi
  if [[ $status == 2 ]] && grep -qE '^// (Read from the|Interpreted from the machine) code for ' "$1"; then
    status=0 how="built, and judged again without a GPU"
    cufold replay "$(dirname "$1")" --no-gpu --nvcc nvcc >"$scratch/log" 2>&1 || status=$?
    if grep -q 'too few to pass' "$scratch/log"; then status=0; fi
  fi
  found_with=$(sed -n 's|^  "toolkit": "\(.*\)",$|\1|p' "$(dirname "$1")"/*.json 2>/dev/null || true)
  if [[ -n $found_with ]] && ! nvcc --version | grep -qF "V$found_with"; then
    if [[ $status == 0 ]]; then
      status=1 how="SKIPPED, as it was found with nvcc $found_with and does not show with this one"
    elif [[ $status == 3 ]] && grep -q 'Segmentation fault' "$scratch/log"; then
      status=1 how="SKIPPED, as it was found with nvcc $found_with and this one crashes on it"
    fi
  fi
  case $status in
    1) echo "$how: $1" ;;
    0) echo "NOT WRONG: $1" ;;
    *) echo "FAILED: $1: $(head -n 3 "$scratch/log")" ;;
  esac
  rm -r "$scratch"
  [[ $status == 1 ]]
}
export -f confirm

# shellcheck disable=SC2016 # $1 is for the inner shell.
find "${@:-findings}" \( -name repro.cu -o \( -name repro.ptx -exec sh -c 'test ! -e "${1%.ptx}.cu"' _ {} \; \) \) -print0 |
  sort -z | xargs -0 -r -n 1 -P "$(nproc)" bash -c 'confirm "$1"' _
