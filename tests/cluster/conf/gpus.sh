# shellcheck shell=sh
# The simulated driver, on the machines that have a scenario.
scenario=@SOFTWARE@/driver/scenarios/$(uname -n | sed 's/^whole./whole/').ini
if [ -e "$scenario" ]; then
    export SIMULATED_GPUS="$scenario" LD_LIBRARY_PATH=@SOFTWARE@/driver/nvml:@SOFTWARE@/driver/cuda
fi
unset scenario
