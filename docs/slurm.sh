#!/bin/bash
#SBATCH --ntasks=64 --cpus-per-task=1 --mem-per-cpu=3G --time=12:00:00
export OPENBLAS_NUM_THREADS=1
file=$PWD/scheduler-$SLURM_JOB_ID.json
dask scheduler --scheduler-file "$file" --port 0 --no-dashboard --dashboard-address 127.0.0.1:0 &
until [ -s "$file" ]; do sleep 1; done
srun dask worker --scheduler-file "$file" --nthreads 1 --memory-limit 3GB --no-nanny --no-dashboard &
address=$(python -c 'import json, sys; print(json.load(sys.stdin)["address"])' < "$file")
cedtool batch study.toml -o results --scheduler "$address" --wait 10m
