/* See scope_asker.c. */

int shadowed(void)
{
    return 2;
}

/* Named like a driver function, to take the checker's slower path. */
int cuNotOfCuda(void)
{
    return 3;
}
