/* What ../yardstick/half.go is compared with. MPI has no sum of halves that adds in float32,
 * so for the same result a program sends floats. */
static void float32s(int i) {
    float *a = (float *)out, *b = (float *)in; int m = n / 4;
    a[0] = a[m - 1] = i % 64;
    MPI_Allreduce(a, b, m, MPI_FLOAT, MPI_SUM, WORLD);
    check(b[0] == i % 64 * size && b[m - 1] == b[0]);
}
