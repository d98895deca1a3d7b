// A template with a shared tile and constant memory, then a grid-stride loop with a block reduction, on a stream.
constexpr int width = 8;
__constant__ double weights[2];

template <class T> __device__ T blend(T west, T here, T east) { return here * (weights[0] * west + weights[1] * east); }

template <class T> __global__ void smooth(int n, const T *x, const T *k, T *out)
{
    static __shared__ T tile[width][width + 2];
    const int i = blockIdx.x * width + threadIdx.x, j = blockIdx.y * width + threadIdx.y;
    T *row = tile[threadIdx.y];
    row[threadIdx.x + 1] = i < n && j < n ? x[j * n + i] : 0;
    if (threadIdx.x == 0) row[0] = i > 0 && j < n ? x[j * n + i - 1] : 0;
    if (threadIdx.x == width - 1) row[width + 1] = i + 1 < n && j < n ? x[j * n + i + 1] : 0;
    __syncthreads();
    if (i < n && j < n)
        out[j * n + i] = k[j * n + i] * blend(row[threadIdx.x], row[threadIdx.x + 1], row[threadIdx.x + 2]);
}

__global__ void add_squares(int count, const double *values, double *total)
{
    extern __shared__ double parts[];
    double sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += values[i] * values[i];
    parts[threadIdx.x] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, parts[0]);
}

extern "C" void tiles(int n, const double *x, const double *k, double *y)
{
    const size_t bytes = n * n * sizeof(double);
    double *dx, *dk, *smoothed, *total;
    cudaMalloc(&dx, bytes);
    cudaMalloc(&dk, bytes);
    cudaMalloc(&smoothed, bytes);
    cudaMalloc(&total, sizeof(double));
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMemcpyAsync(dx, x, bytes, cudaMemcpyHostToDevice, stream);
    cudaMemcpyAsync(dk, k, bytes, cudaMemcpyHostToDevice, stream);
    cudaMemsetAsync(total, 0, sizeof(double), stream);
    const double own_weights[2] = {0.75, 1.25};
    cudaMemcpyToSymbol(weights, own_weights, sizeof own_weights);
    const int blocks = (n + width - 1) / width;
    smooth<<<dim3(blocks, blocks), dim3(width, width), 0, stream>>>(n, dx, dk, smoothed);
    add_squares<<<3, 32, 32 * sizeof(double), stream>>>(n * n, smoothed, total);
    cudaStreamSynchronize(stream);
    cudaMemcpy(y, total, sizeof(double), cudaMemcpyDeviceToHost);
    cudaStreamDestroy(stream);
    cudaFree(dx);
    cudaFree(dk);
    cudaFree(smoothed);
    cudaFree(total);
}
