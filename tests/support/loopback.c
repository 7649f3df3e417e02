/* Preloaded into Orthanc, which has no setting for the address that it listens on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

int bind(int socket, const struct sockaddr *address, socklen_t size) {
    int (*real)(int, const struct sockaddr *, socklen_t) = dlsym(RTLD_NEXT, "bind");
    if (address->sa_family == AF_INET) {
        struct sockaddr_in local = *(const struct sockaddr_in *)address;
        local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return real(socket, (const struct sockaddr *)&local, sizeof local);
    }
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 local = *(const struct sockaddr_in6 *)address;
        local.sin6_addr = in6addr_loopback;
        return real(socket, (const struct sockaddr *)&local, sizeof local);
    }
    return real(socket, address, size);
}
