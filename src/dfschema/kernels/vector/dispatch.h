// Runs a loop with the widest instructions that the processor has, and columns on spare cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <vector>

#ifdef CYTHON_WITHOUT_ASSERTIONS
#define CHECK(condition) ((void)0)
#else
#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: " #condition "\n", __FILE__, __LINE__), abort()))
#endif

namespace dfschema {

enum InstructionSet { BASELINE, AVX2, AVX512 };

// Every module points this at the one setting, which `_columns` holds.
static const int* instruction_set;

// The bytes of a register, as a type.
template <int Bytes>
struct Register {
  static constexpr int bytes = Bytes;
};

#ifdef __x86_64__
inline int best_instruction_set() {
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))) return BASELINE;
  bool has_512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                 __builtin_cpu_supports("avx512vl");
  return has_512 ? AVX512 : AVX2;
}

// `flatten` compiles the loop, and all that it calls, for the target of the function that it is in.
template <class Loop>
__attribute__((target("avx2,bmi,bmi2,popcnt"), flatten, noinline)) auto with_avx2(Loop loop) {
  return loop(Register<32>());
}

template <class Loop>
__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt"), flatten, noinline))
auto with_avx512(Loop loop) {
  return loop(Register<64>());
}
#else
inline int best_instruction_set() { return BASELINE; }
#endif

template <class Loop>
static auto vectorized(Loop loop) {
#ifdef __x86_64__
  if (*instruction_set == AVX512) return with_avx512(loop);
  if (*instruction_set == AVX2) return with_avx2(loop);
#endif
  return loop(Register<16>());
}

// Calls `work(first, stop)` for ranges that cover `count`, on up to `threads`. It must not throw.
template <class Work>
static void in_parallel(int64_t count, int threads, Work work) {
  if (threads < 2) return work(0, count);
  int64_t step = std::max<int64_t>(count / (8 * threads), 1);
  std::atomic<int64_t> next{0};
  auto work_through = [&] {
    for (int64_t first; (first = next.fetch_add(step)) < count;) {
      work(first, std::min(first + step, count));
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    for (int i = 1; i < std::min<int64_t>(threads, count); i++) helpers.emplace_back(work_through);
  } catch (const std::system_error&) {
    // The system has no more threads to give.
  }
  work_through();
  for (auto& each : helpers) each.join();
}

}  // namespace dfschema
