/* A native kernel's interface, in plain C. It needs no libtorch, and may be copied into a project.
 *
 *   KERNELGATE_KERNEL(run, call) {
 *     const kg_argument* x = &call->arguments[0];
 *     float* y = (float*)call->output(call, x->dtype, x->rank, x->shape);
 *     ...
 *     return NULL;
 *   }
 */
#ifndef KERNELGATE_KERNEL_H
#define KERNELGATE_KERNEL_H

#include <stddef.h>
#include <stdint.h>

typedef enum kg_kind { KG_NONE, KG_TENSOR, KG_INTEGER, KG_REAL, KG_TEXT } kg_kind;

typedef struct kg_argument {
  const char* name;
  kg_kind kind;

  /* A tensor. Its dtype is named as in kernelgate.yml, and its strides count elements. */
  void* data;
  const char* dtype;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
  /* The same tensor as an at::Tensor, for aten.hpp. */
  const void* aten;

  /* An integer or a boolean sets both numbers. */
  int64_t integer;
  double real;
  const char* text;
} kg_argument;

typedef struct kg_call {
  /* In the order of `inputs:`. */
  const kg_argument* arguments;
  size_t count;
  /* For a kernel that draws random numbers. Both sides get the same. */
  uint64_t seed;
  /* Adds a contiguous output, and gives its memory, which is not initialised. */
  void* (*output)(struct kg_call* call, const char* dtype, size_t rank, const int64_t* shape);
  /* Adds an at::Tensor as an output, for aten.hpp. */
  void (*output_aten)(struct kg_call* call, const void* tensor);
  void* worker;
  /* What the set-up step left here, or NULL. */
  void* state;
} kg_call;

#ifdef __cplusplus
#define KERNELGATE_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define KERNELGATE_EXPORT __attribute__((visibility("default")))
#endif

/* Opens the function that `entry: name` finds. It returns NULL, or why it refuses these inputs. */
#ifndef __CUDACC__
#define KERNELGATE_KERNEL(name, call) \
  KERNELGATE_EXPORT const char* kernelgate_1_##name(kg_call* call)
#else
/* nvcc gives a library a runtime of its own, so only the library can tell of a refused launch. */
#define KERNELGATE_KERNEL(name, call)                                             \
  static const char* kernelgate_body_##name(kg_call*);                            \
  KERNELGATE_EXPORT const char* kernelgate_1_##name(kg_call* given) {             \
    const char* refusal = kernelgate_body_##name(given);                          \
    const cudaError_t error = cudaGetLastError();                                 \
    return refusal || error == cudaSuccess ? refusal : cudaGetErrorString(error); \
  }                                                                               \
  static const char* kernelgate_body_##name(kg_call* call)
#endif

/* Opens that kernel's untimed set-up step, if it needs one: to pack or quantise weights. It gets
 * the coming call's arguments, but only a `constant: true` tensor has `data`. It leaves what it
 * makes in `call->state`, and runs again, with that state, when a shape or a plain value changes.
 */
#define KERNELGATE_SETUP(name, call) \
  KERNELGATE_EXPORT const char* kernelgate_setup_1_##name(kg_call* call)

#endif
