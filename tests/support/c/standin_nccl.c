/* A stand-in for libnccl.so.2. It checks its arguments and sums through MPI, so it says nothing of NCCL's speed.
   A line STANDIN_FAULT=NAME in /etc/nccl.conf, or that variable, makes it fail:
     init     ncclCommInitRank warns, and returns an error.
     stuck    ncclCommInitRank warns, and returns on no rank.
     sum      Sums of more than 1000 elements are wrong.
     hang     Such an all-reduce is accepted, but never ends on any rank. Nothing is logged.
     network  The same, and this rank then logs a failed completion and has an asynchronous error. The line names
              STANDIN_PEER, which is only text.
     untuned  It is slow unless it has both more threads and a larger buffer, and it hangs with eight threads.
     crawl    Every collective with another node takes five times as long.
     crawl3   The same, but only among three nodes or more.
     hang3    Among so many, no collective ends.
     gather   An all-gather's last element is wrong.
   With STANDIN_BUS_MBS in libcuda's settings, each collective takes the time that gives that bus bandwidth. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { char internal[128]; } ncclUniqueId;
enum { INTERNAL_ERROR = 3, INVALID_ARGUMENT = 4, REMOTE_ERROR = 6 };
static int ranks, own_rank, crawl = 1, slow, stalled, async_error;

/* As NCCL does: the environment, or else the first such line of /etc/nccl.conf. */
static const char *setting(const char *name) {
    static char line[256];
    const char *found = getenv(name);
    size_t length = strlen(name);
    FILE *conf = fopen("/etc/nccl.conf", "r");
    while (!found && conf && fgets(line, sizeof line, conf))
        if (!strncmp(line, name, length) && line[length] == '=')
            found = strtok(line + length + 1, "\n");
    if (conf)
        fclose(conf);
    return found ? found : "";
}

static int faulty(const char *name) { return !strcmp(setting("STANDIN_FAULT"), name); }

/* As NCCL does: the file is opened once, and a warning starts with an empty line. */
static void say(const char *text) {
    static FILE *log;
    char host[256] = "";
    if (!log)
        log = fopen(getenv("NCCL_DEBUG_FILE"), "w");
    gethostname(host, sizeof host - 1);
    fprintf(log, "%s%s:%d:%d [0] %s\n", strstr(text, "NCCL WARN") ? "\n" : "", strtok(host, "."), getpid(), getpid(), text);
    fflush(log);
}

static void *cuda(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name); }

static void sum(float *from, float *to, size_t count) {
    int (*allreduce)(void *, void *, int, void *, void *, void *) = dlsym(RTLD_DEFAULT, "MPI_Allreduce");
    if (ranks == 1)
        memcpy(to, from, 4 * count);
    else
        allreduce(from, to, count, dlsym(RTLD_DEFAULT, "ompi_mpi_float"), dlsym(RTLD_DEFAULT, "ompi_mpi_op_sum"),
                  dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"));
}

static int on_any_rank(int mine) {
    float own = mine, all;
    sum(&own, &all, 1);
    return all > 0;
}

int ncclGetVersion(int *version) { *version = 22705; return 0; }
const char *ncclGetErrorString(int status) {
    if (status == REMOTE_ERROR)
        return "remote process exited or there was a network error";
    return status == INTERNAL_ERROR ? "internal error" : "invalid argument";
}
int ncclCommDestroy(void *comm) { return comm == &ranks ? 0 : INVALID_ARGUMENT; }

int ncclCommGetAsyncError(void *comm, int *error) {
    char line[512];
    if (stalled && !async_error && faulty("network")) {
        const char *peer = setting("STANDIN_PEER");
        snprintf(line, sizeof line, "transport/net_ib.cc:2244 NCCL WARN NET/IB: Got completion from peer %s<39226> with "
                 "status=12 opcode=129 len=0 vendor err 129 (Recv) hca mlx5_0", *peer ? peer : "127.0.0.1");
        say(line);
        say("NCCL INFO proxy.cc:912 -> 6 [Progress Thread]");
        async_error = REMOTE_ERROR;
    }
    *error = async_error;
    return comm == &ranks ? 0 : INVALID_ARGUMENT;
}

int ncclGetUniqueId(ncclUniqueId *id) {
    for (int i = 0; i < 128; i++)
        id->internal[i] = i % 7;
    return 0;
}

int ncclCommInitRank(void **comm, int size, ncclUniqueId id, int rank) {
    ncclUniqueId expected;
    ncclGetUniqueId(&expected);
    if (memcmp(&id, &expected, sizeof id) || rank < 0 || rank >= size)
        return INVALID_ARGUMENT;
    if (faulty("init"))
        return say("bootstrap.cc:1 NCCL WARN Bootstrap : no socket interface found"), INTERNAL_ERROR;
    ranks = size, own_rank = rank;
    int nodes = getenv("OMPI_COMM_WORLD_LOCAL_SIZE") ? size / atoi(getenv("OMPI_COMM_WORLD_LOCAL_SIZE")) : 1;
    if (on_any_rank((faulty("crawl") && nodes > 1) || (faulty("crawl3") && nodes > 2)))
        crawl = 5;
    stalled = on_any_rank(faulty("hang3") && nodes > 2);
    if (faulty("stuck"))
        say("proxy.cc:1505 NCCL WARN [Service thread] Accept failed Resource temporarily unavailable");
    for (int stuck = on_any_rank(faulty("stuck")); stuck;)
        pause();
    int threads = atoi(setting("NCCL_SOCKET_NTHREADS"));
    while (faulty("untuned") && threads == 8)
        pause();
    slow = faulty("untuned") && !(threads > 1 && atol(setting("NCCL_BUFFSIZE")) > 4 << 20);
    say("NCCL INFO Using network Socket");
    *comm = &ranks;
    return 0;
}

static void *memory(uint64_t at, size_t size) { return ((void *(*)(uint64_t, size_t))cuda("standin_memory"))(at, size); }
static void *mpi(const char *name) { return dlsym(RTLD_DEFAULT, name); }

/* Puts a collective on the stream, in which so many floats cross each link. Returns whether it will ever run. */
static int enqueue(double floats) {
    double mbs = atof(((const char *(*)(const char *))cuda("standin_setting"))("STANDIN_BUS_MBS"));
    ((void (*)(double))cuda("standin_work"))(mbs ? crawl * 4 * floats * (ranks - 1) / ranks / mbs / 1e6 : 0);
    ((void (*)(int))cuda("standin_enqueue"))(stalled);
    return !stalled;
}

/* MPI_Allgather and MPI_Alltoall have one form. */
static void exchange(const char *name, float *from, float *to, size_t count) {
    int (*call)(void *, int, void *, void *, int, void *, void *) = mpi(name);
    if (ranks == 1)
        memcpy(to, from, 4 * count);
    else
        call(from, count, mpi("ompi_mpi_float"), to, count, mpi("ompi_mpi_float"), mpi("ompi_mpi_comm_world"));
}

int ncclAllGather(uint64_t send, uint64_t receive, size_t count, int type, void *comm, void *stream) {
    float *from = memory(send, 4 * count), *to = memory(receive, 4 * count * ranks);
    if (!from || !to || type != 7 || comm != &ranks || !stream)
        return INVALID_ARGUMENT;
    if (enqueue(count * ranks))
        exchange("MPI_Allgather", from, to, count);
    to[count * ranks - 1] += faulty("gather");
    return 0;
}

int ncclReduceScatter(uint64_t send, uint64_t receive, size_t count, int type, int op, void *comm, void *stream) {
    float *from = memory(send, 4 * count * ranks), *to = memory(receive, 4 * count), *all = malloc(4 * count * ranks);
    if (!from || !to || type != 7 || op != 0 || comm != &ranks || !stream)
        return INVALID_ARGUMENT;
    if (enqueue(count * ranks)) {
        sum(from, all, count * ranks);
        memcpy(to, all + count * own_rank, 4 * count);
    }
    free(all);
    return 0;
}

/* A group must hold one send to, and one receive from, every rank. */
static struct { float *from, *to; } peers[64];
static size_t in_group, group_count;

static int note(float **place, uint64_t at, size_t count, int type, void *comm, void *stream) {
    *place = memory(at, 4 * (group_count = count));
    return in_group && *place && type == 7 && comm == &ranks && stream ? 0 : INVALID_ARGUMENT;
}
int ncclSend(uint64_t at, size_t count, int type, int peer, void *comm, void *stream) { return note(&peers[peer].from, at, count, type, comm, stream); }
int ncclRecv(uint64_t at, size_t count, int type, int peer, void *comm, void *stream) { return note(&peers[peer].to, at, count, type, comm, stream); }
int ncclGroupStart(void) { memset(peers, 0, sizeof peers); in_group = 1; return 0; }

int ncclGroupEnd(void) {
    size_t count = group_count;
    float *out = malloc(4 * count * ranks), *in = malloc(4 * count * ranks);
    in_group = 0;
    for (int peer = 0; peer < ranks; peer++) {
        if (!peers[peer].from || !peers[peer].to)
            return INVALID_ARGUMENT;
        memcpy(out + peer * count, peers[peer].from, 4 * count);
    }
    if (enqueue(count * ranks))
        exchange("MPI_Alltoall", out, in, count);
    for (int peer = 0; peer < ranks; peer++)
        memcpy(peers[peer].to, in + peer * count, 4 * count);
    free(out), free(in);
    return 0;
}

int ncclAllReduce(uint64_t send, uint64_t receive, size_t count, int type, int op, void *comm, void *stream) {
    float *from = memory(send, 4 * count), *to = memory(receive, 4 * count);
    if (!from || !to || type != 7 || op != 0 || comm != &ranks || !stream)
        return INVALID_ARGUMENT;
    if (count > 1000 && !stalled)
        stalled = on_any_rank(faulty("hang") || faulty("network"));
    if (!enqueue(2.0 * count))
        return 0;
    sum(from, to, count);
    if (slow)
        usleep(2000 + count / 2);
    if (count > 1000 && faulty("sum"))
        to[count - 1] += 1;
    return 0;
}
