#!/usr/bin/env bash
# Behaves as the script that CoreCLR's build writes beside each test. The packaged runtime has no
# corerun, so it starts dotnet.
cd "$(dirname "$0")" || exit 1

if [ -e GCStressIncompatible ] && [ -n "${DOTNET_GCStress:-}" ]; then
    echo "SKIPPING EXECUTION BECAUSE DOTNET_GCStress is set"
    exit 0
fi

echo "BEGIN EXECUTION"
"$CORE_ROOT/dotnet" "$(basename "$0" .sh).dll" "$FARM_SEED" 200 100
status=$?
echo "Expected: 100"
echo "Actual: $status"
if [ "$status" != 100 ]; then
    echo "END EXECUTION - FAILED"
    exit 1
fi
echo "END EXECUTION - PASSED"
