#pragma once

namespace kg::harness::device {

inline constexpr unsigned kDigestThreads = 256;

/// PTX of an old version, which every driver compiles for its own GPU.
///
/// kernelgate_clock counts cycles from one tick of the timer to a later one, so that the timer's
/// coarseness does not matter, and stores the cycles and the nanoseconds.
///
/// kernelgate_digest mixes each word with its index, and adds the results to one sum a thread.
inline constexpr const char* kKernels = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry kernelgate_clock(.param .u64 result, .param .u64 length) {
  .reg .pred waiting;
  .reg .u64 out, wanted, entered, first, ns, began, cycles;
  ld.param.u64 out, [result];
  ld.param.u64 wanted, [length];
  mov.u64 entered, %globaltimer;
TICK:
  mov.u64 first, %globaltimer;
  setp.eq.u64 waiting, first, entered;
  @waiting bra TICK;
  mov.u64 began, %clock64;
SPIN:
  mov.u64 ns, %globaltimer;
  sub.u64 ns, ns, first;
  setp.lt.u64 waiting, ns, wanted;
  @waiting bra SPIN;
  mov.u64 cycles, %clock64;
  sub.u64 cycles, cycles, began;
  st.global.u64 [out], cycles;
  st.global.u64 [out+8], ns;
  ret;
}

.visible .entry kernelgate_digest(.param .u64 sums, .param .u64 words, .param .u64 count) {
  .reg .pred done;
  .reg .u32 thread, block, width, blocks;
  .reg .u64 out, from, end, index, step, place, word, high, sum;
  ld.param.u64 out, [sums];
  ld.param.u64 from, [words];
  ld.param.u64 end, [count];
  mov.u32 thread, %tid.x;
  mov.u32 block, %ctaid.x;
  mov.u32 width, %ntid.x;
  mov.u32 blocks, %nctaid.x;
  cvt.u64.u32 index, thread;
  mad.wide.u32 index, block, width, index;
  mul.wide.u32 step, blocks, width;
  mov.u64 sum, 0;
NEXT:
  setp.ge.u64 done, index, end;
  @done bra END;
  mad.lo.u64 place, index, 8, from;
  ld.global.u64 word, [place];
  mad.lo.u64 word, index, 0x1e3779b97f4a7c15, word;
  shr.u64 high, word, 32;
  xor.b64 word, word, high;
  mul.lo.u64 word, word, 0x3f58476d1ce4e5b9;
  shr.u64 high, word, 29;
  xor.b64 word, word, high;
  add.u64 sum, sum, word;
  add.u64 index, index, step;
  bra NEXT;
END:
  mad.wide.u32 out, thread, 8, out;
  red.global.add.u64 [out], sum;
  ret;
}
)";

}  // namespace kg::harness::device
