# shellcheck shell=sh
# The simulated driver, on the machines that have a scenario.
if [ -e "@SOFTWARE@/driver/scenarios/$(uname -n).ini" ]; then
    SIMULATED_GPUS=@SOFTWARE@/driver/scenarios/$(uname -n).ini
    export SIMULATED_GPUS LD_LIBRARY_PATH=@SOFTWARE@/driver/nvml:@SOFTWARE@/driver/cuda
fi
