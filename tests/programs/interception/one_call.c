/* Makes one call on stream 0, to the function that cuGetProcAddress gives for its argument. */
int cuGetProcAddress(const char *name, void **function, int version, unsigned long flags);

int main(int argc, char **argv)
{
    void *function;
    if (argc != 2 || cuGetProcAddress(argv[1], &function, 12000, 0) != 0)
        return 3;
    return ((int (*)(void *))function)(0);
}
