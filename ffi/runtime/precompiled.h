// Parsed once for all files. It must not depend on the instruction set or the platform.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <sstream>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif
