/* Jansson would read /dev/urandom for the seed of its hash tables. A chroot has no such file, and a
 * sealed runtime is not to read one. No result depends on the seed, and one that is set stays. */
#include <jansson.h>
#include <sys/random.h>

__attribute__((constructor)) static void seed_hash_tables(void)
{
    size_t seed = 0;
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed) {
        json_object_seed(seed | 1);
    }
}
