/* What both stand-in libraries know: the scenario file, and who has allocated what.
 * docs/development.md describes the file. Nothing here takes a lock. */
#include <stddef.h>

#define MAX_DEVICES 64
#define MAX_KEYS 32
#define MAX_HOLDERS 64
#define MIB (1ULL << 20)

typedef struct Section {
    struct Section *card; /* a slice's card, else NULL */
    int place;            /* among all the devices */
    int denied;           /* to this process, by a cgroup */
    int keys;
    char key[MAX_KEYS][24], value[MAX_KEYS][96];
} Section;

typedef struct {
    unsigned pid;
    unsigned long long bytes;
    double busy_until;
    double worked; /* the seconds of work that it has queued in all */
} Holder;

extern Section machine, devices[MAX_DEVICES];
extern int device_count;

/* Reads the file again if it has changed, and waits for as long as it sets the key `hang`. */
void refresh(const char *hang);

const char *text(const Section *section, const char *key, const char *otherwise);
long long number(const Section *section, const char *key, long long otherwise);
const char *uuid_of(const Section *device);
Section *nth(const Section *card, unsigned index); /* a card's slices, or with NULL the cards */

/* The ledger is a folder with a file for each process and device, so that processes share it. */
void record(const Section *device, Holder holder);
int holders_of(const Section *device, Holder *holders);
unsigned long long bytes_used(const Section *device);
unsigned clock_after(const Section *device, double worked); /* MHz, or 0 if it has no `clock` */
double now(void);
