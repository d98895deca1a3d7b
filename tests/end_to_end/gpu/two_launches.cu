// Two element-wise launches with a temporary between them.
__global__ void square(int n, const double *x, double *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}

__global__ void weigh(int n, const double *x, const double *k, double *y)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = k[i] * sin(x[i]);
}

extern "C" void two_launches(int n, const double *x, const double *k, double *y)
{
    const size_t bytes = n * sizeof(double);
    double *dx, *dk, *dy, *squares;
    cudaMalloc(&dx, bytes);
    cudaMalloc(&dk, bytes);
    cudaMalloc(&dy, bytes);
    cudaMalloc(&squares, bytes);
    cudaMemcpy(dx, x, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(dk, k, bytes, cudaMemcpyHostToDevice);
    square<<<(n + 63) / 64, 64>>>(n, dx, squares);
    weigh<<<(n + 127) / 128, 128>>>(n, squares, dk, dy);
    cudaMemcpy(y, dy, bytes, cudaMemcpyDeviceToHost);
    cudaFree(dx);
    cudaFree(dk);
    cudaFree(dy);
    cudaFree(squares);
}
