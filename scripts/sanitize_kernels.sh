#!/usr/bin/env bash
# Runs every kernel of ours under compute-sanitizer, at small sizes. Needs a Hopper GPU, which runs them all.
# Usage: scripts/sanitize_kernels.sh [PREFIX], where PREFIX holds libexec/ (build by default).
set -euo pipefail
workers=${1:-build}/libexec/gpuvalidate

# sanitize TOOL KERNELS LAUNCHES WORKER CHECK...: watches the first LAUNCHES of the kernels that match, or with 0 all.
sanitize() {
  local tool=$1 kernels=$2 launches=$3 worker=$4 output answers status=0 options=() began=$SECONDS
  shift 4
  # The released build asks each module in turn for a kernel, and memcheck would count each "not found" as an error.
  [[ $tool != memcheck ]] || options=(--report-api-errors no)
  # The vendor libraries' own kernels are left out, except where they initialise what ours read.
  [[ $tool == initcheck ]] || options+=(--kernel-name "regex=^($kernels)_kernel$" --launch-count "$launches")
  output=$(printf '{"check": "%s", "seed": "1", "shrink": 9}\n' "$@" | sed '/"burn\./s/}/, "seconds": 0.001}/' |
    compute-sanitizer --tool "$tool" --error-exitcode 9 "${options[@]}" "$workers/gpuvalidate-$worker") || status=1
  answers=$(grep -c '"mismatches":\[\],"canary_caught":true' <<<"$output" || true)
  echo "$tool $1: $answers of $# checks right in $((SECONDS - began)) s; $(grep '^=' <<<"$output" | tail -n +2 | head -n 20)"
  ((status == 0 && answers == $#))
}

all='[a-z0-9_]+'
# Only these use shared memory or barriers.
declare -A check_of=([integer]=sm.int [tensor]=sm.tensor [shared]=sm.shared [matrix_moves]=sm.ldmatrix
  [async_copy]=sm.async [bulk_copy]=sm.bulk  [shuffle]=burn.shuffle [peak_shared]=peak.shared
  [mma_fp16_turing]=sm.fp16 [mma_fp16_in_fp16]=sm.fp16 [mma_int8_turing]=sm.int8 [mma_fp64]=sm.fp64_tensor
  [mma_fp64_ampere]=sm.fp64_tensor [mixed]=burn.mixed [mixed_without_tensor]=burn.partial)
for precision in tf32 fp16 bf16 fp8 int8; do check_of+=(["mma_$precision"]=sm.$precision ["wgmma_$precision"]=sm.$precision); done
mapfile -t sharing < <(printf '%s\n' "${check_of[@]}" burn.atomics sm.cluster | sort --unique)
sms=("${sharing[@]}" sm.{fp32,fp64,sfu,half,bits,registers,l1,constant,texture} peak.{fp32,fp64,int,sfu,half}
  burn.{divide,convert,gather})
# The small model and the first token of the large one take about this many launches.
llm_launches=150

# One job a line.
list_jobs() {
  for tool in memcheck initcheck; do
    echo "$tool $all 0 core ${sms[*]}"
    echo "$tool $all 0 core" bandwidth.{copy,read,write,triad} link.{h2d,d2h,bidir}
    echo "$tool $all 0 rand linreg.sample rand.philox"
  done
  echo "memcheck $all 0 rand linreg.large"
  echo "memcheck $all 0 blas" gemm.{fp32,fp64,fp16,bf16,fp8,int8} burn.{tensor,training} llm.prompt
  echo "memcheck $all 0 fft" fft.{1d,3d}
  [[ ! -x $workers/gpuvalidate-dnn ]] || echo "memcheck $all 0 dnn" conv.{fp32,fp16} llm.attention
  echo "synccheck $all 0 core ${sharing[*]}"
  for check in llm.generate llm.generate_4bit; do
    echo "memcheck $all $llm_launches core $check"
    echo "initcheck $all 0 core $check"
  done
  # A race shows in any launch, and racecheck is too slow for many.
  for tool in racecheck synccheck; do
    echo "$tool $all 0 rand linreg.sample"
    echo "$tool project_halves|attend|choose 11 core llm.generate"
    echo "$tool project_nibbles 9 core llm.generate_4bit"
  done
  echo "synccheck normalise 2 blas llm.prompt"
  echo "racecheck atomics 1 core burn.atomics"
  for unit in "${!check_of[@]}"; do echo "racecheck sm_$unit 1 core ${check_of[$unit]}"; done
}

export -f sanitize
export workers
list_jobs | xargs --max-procs "$(nproc)" --max-lines=1 bash -c 'sanitize "$@"' sanitize
# Beside other processes and with a limit on its launches, racecheck has raised hardware exceptions on kernels that use
# clusters. So this one runs alone and whole, and llm.prompt, in which cuBLAS launches them, is left out.
sanitize racecheck "$all" 0 core sm.cluster
# These take all of the memory, so they run alone.
for tool in memcheck initcheck; do sanitize "$tool" "$all" 0 core memory.{address,walking,inversions}; done
