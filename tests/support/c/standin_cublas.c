/* A stand-in for libcublas.so.12, with the signatures and constants of cublas_api.h. It multiplies on the processor, once
   for each pair of inputs, and takes 10 ms of the stand-in GPU's time for each product. It says nothing of a GPU's speed.
   These settings name a GPU, as in standin_cuda.c:
     STANDIN_SLOW   Its products take 1.6 times as long.
     STANDIN_WRONG  One element of its fifth product is off by one.
     STANDIN_ECC    Its fifth product meets an uncorrectable error.
     STANDIN_HANG   Its fifth product never ends. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum { INVALID_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum { OP_N = 0, OP_T = 1, R_32F = 0, R_16F = 2, COMPUTE_32F = 68, GEMM_DEFAULT = -1 };
static int products;

static void *cuda(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name); }
static void *memory(const void *at, size_t size) { return ((void *(*)(const void *, size_t))cuda("standin_memory"))(at, size); }
static int is(const char *name) { return ((int (*)(const char *))cuda("standin_is"))(name); }

static float *widened(const uint16_t *halves, size_t count) {
    float *floats = malloc(4 * count);
    for (size_t i = 0; i < count; i++) {
        int exponent = halves[i] >> 10 & 31, fraction = halves[i] & 1023;
        float size = (exponent ? (1024.0f + fraction) * (1u << (exponent - 1)) : fraction) / (1 << 24);
        floats[i] = halves[i] >> 15 ? -size : size;
    }
    return floats;
}

int cublasCreate_v2(void **handle) { *handle = &products; return 0; }
int cublasGetVersion_v2(void *handle, int *version) { *version = 120901; return handle == &products ? 0 : INVALID_VALUE; }

int cublasGemmEx(void *handle, int op_a, int op_b, int m, int n, int k, const float *alpha, const void *a, int type_a,
                 int lda, const void *b, int type_b, int ldb, const float *beta, void *c, int type_c, int ldc,
                 int compute, int algorithm) {
    static float *product;
    static const void *inputs[2];
    uint16_t *left = memory(a, 2L * lda * m), *right = memory(b, 2L * ldb * n);
    float *result = memory(c, 4L * ldc * n);
    if (handle != &products || !left || !right || !result || lda < k || ldb < k || ldc < m)
        return INVALID_VALUE;
    if (op_a != OP_T || op_b != OP_N || type_a != R_16F || type_b != R_16F || type_c != R_32F || compute != COMPUTE_32F || algorithm != GEMM_DEFAULT)
        return NOT_SUPPORTED;
    if (inputs[0] != a || inputs[1] != b) {
        float *rows = widened(left, (size_t)lda * m), *columns = widened(right, (size_t)ldb * n);
        product = calloc((size_t)m * n, 4);
        for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++)
                for (int at = 0; at < k; at++)
                    product[j * m + i] += rows[i * lda + at] * columns[j * ldb + at];
        inputs[0] = a, inputs[1] = b;
    }
    ((void (*)(double))cuda("standin_work"))(is("STANDIN_SLOW") ? 0.016 : 0.010);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++)
            result[j * ldc + i] = *alpha * product[j * m + i] + (*beta ? *beta * result[j * ldc + i] : 0);
    if (++products == 5) {
        result[(n - 1) * ldc + m - 1] += is("STANDIN_WRONG");
        ((void (*)(int))cuda("standin_enqueue"))(is("STANDIN_HANG"));
        if (is("STANDIN_ECC"))
            ((void (*)(void))cuda("standin_break"))();
    }
    return 0;
}

int cublasSaxpy_v2(void *handle, int n, const float *alpha, const float *x, int step_x, float *y, int step_y) {
    float *from = memory(x, 4L * n), *to = memory(y, 4L * n);
    if (handle != &products || !from || !to || step_x != 1 || step_y != 1)
        return INVALID_VALUE;
    for (int i = 0; i < n; i++)
        to[i] += *alpha * from[i];
    return 0;
}

int cublasSasum_v2(void *handle, int n, const float *x, int step, float *result) {
    float *from = memory(x, 4L * n);
    if (handle != &products || !from || step != 1)
        return INVALID_VALUE;
    *result = 0;
    for (int i = 0; i < n; i++)
        *result += from[i] < 0 ? -from[i] : from[i];
    return ((int (*)(void))cuda("cuCtxSynchronize"))() ? EXECUTION_FAILED : 0;
}
