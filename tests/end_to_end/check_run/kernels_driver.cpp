#include "kernels.cpp"

int main() {
    float narrow[4] = {1, 2};
    square(2, 1.0f, narrow, narrow + 2);
    double a[2] = {3, 5}, b[2];
    Rod rod{{1, 2, 3, 4}, {0.5, 0.5, 0, 2}};
    use(rod, a, b);
}
