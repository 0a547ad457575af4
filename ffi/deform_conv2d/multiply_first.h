#pragma once

#include "deform_conv2d/problem.h"
#include "runtime/simd.h"
#include "runtime/threads.h"

XLA_OPS_BEGIN_ISA

// Runs the call and returns true, if it is in bfloat16 and multiplying first is the faster method.
bool try_multiplying_first(const DeformProblem& problem, const Threads& threads);

XLA_OPS_END_ISA
