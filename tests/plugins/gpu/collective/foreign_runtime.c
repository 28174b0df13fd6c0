/* Linked with the stand-in for RCCL, it makes one that seems to use another HIP runtime. */
int hipSetDevice(int device);

int hipSetDevice(int device)
{
    return device;
}
