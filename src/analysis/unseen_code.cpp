#include "analysis/unseen_code.h"

#include "ir/build.h"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace ebbtide::analysis {
using namespace ir;
namespace {

enum class Writes { Anything, NotFirst, NoReals };

struct Family {
    std::string_view names; ///< In lower case, between spaces. One that ends in `*` is a prefix.
    Memory memory;
    Writes writes;
};

/// The first match counts. Prefixes are long, since programs call their own wrappers `mpi_halo` or
/// `nc_restart`.
constexpr Family families[] = {
    {" mpi_send mpi_isend mpi_ssend mpi_issend mpi_bsend mpi_rsend mpi_send_init ", Memory::Messages,
     Writes::NoReals},
    {" mpi_allreduce mpi_reduce mpi_gather mpi_gatherv mpi_allgather mpi_allgatherv "
     "mpi_scatter mpi_scatterv mpi_alltoall mpi_alltoallv mpi_alltoallw mpi_scan mpi_exscan ",
     Memory::None, Writes::NotFirst},
    {" mpi_bcast mpi_barrier mpi_wtime mpi_wtick mpi_abort mpi_init mpi_init_thread mpi_initialized "
     "mpi_finalize "
     "mpi_finalized mpi_comm_* mpi_cart_* mpi_cartdim_get mpi_error_* mpi_type_* mpi_wait mpi_waitall "
     "mpi_waitany "
     "mpi_waitsome mpi_test mpi_testall mpi_testany mpi_testsome omp_get_* omp_set_* omp_unset_* omp_in_* "
     "omp_init_* omp_destroy_* omp_test_* gptl* papi_* nvtx* likwid_* petsctime petsclog* "
     "second etime dtime flush abort exit ",
     Memory::None, Writes::Anything},
    {" mpi_file_write* nf90_put_* nf_put_* nc_put_* ncmpi_put_* nfmpi_put_* nf90mpi_put_* h5dwrite* "
     "h5awrite* cg_field_write* cg_coord_write* cg_array_write* fwrite fprintf ",
     Memory::Files, Writes::NoReals},
    {" printf puts putchar perror fflush petscprintf ", Memory::None, Writes::NoReals},
    {" mpi_file_* nf90_* nc_open* nc_close nc_create* nc_def_* nc_inq* nc_get_* nc_enddef nc_redef nc_sync "
     "nc_strerror nc_set_* nc_copy_* nc_var_par_access ncmpi_* nfmpi_* nf90mpi_* h5open h5open_f h5close "
     "h5close_f "
     "h5a* h5d* h5e* h5f* h5g* h5l* h5o* h5p* h5s* h5t* "
     "cg_open* cg_close* fopen fclose fread fscanf ",
     Memory::Files, Writes::Anything},
    {" mpi_recv mpi_irecv mpi_recv_init mpi_sendrecv mpi_sendrecv_replace mpi_ibsend mpi_irsend mpi_start "
     "mpi_startall mpi_probe mpi_iprobe mpi_cancel mpi_request_* mpi_get mpi_get_count mpi_get_address "
     "mpi_get_processor_name mpi_put mpi_accumulate mpi_win_* mpi_pack mpi_pack_size mpi_unpack mpi_group_* "
     "mpi_op_* mpi_info_* mpi_dims_create mpi_dist_graph_* mpi_neighbor_* mpi_reduce_scatter* "
     "mpi_reduce_local "
     "mpi_ibarrier mpi_ibcast mpi_ireduce mpi_iallreduce mpi_igather mpi_igatherv mpi_iallgather "
     "mpi_iallgatherv "
     "mpi_iscatter mpi_iscatterv mpi_ialltoall mpi_ialltoallv mpi_buffer_* mpi_query_thread ",
     Memory::Messages, Writes::Anything},
    {" fftw_* fftwf_* dfftw_* sfftw_* ", Memory::Unknown, Writes::Anything},
};

const Family* family_of(const Routine& routine) {
    if (routine.origin != Origin::External) return nullptr;
    std::string name = " ";
    for (const char c : routine.name) name += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    for (const std::string_view suffix : {"_f08ts", "_f08"})
        if (name.ends_with(suffix)) name = name.substr(0, name.rfind(suffix));
    for (const Family& family : families) {
        if (family.names.find(name + ' ') != std::string_view::npos) return &family;
        for (std::size_t length = 3; length <= name.size(); ++length)
            if (family.names.find(name.substr(0, length) + '*') != std::string_view::npos) return &family;
    }
    return nullptr;
}

/// Declared by the C or C++ library, and given no routine of the user's to call back.
bool is_standard(const Routine& routine) {
    if (routine.origin != Origin::External || !routine.position.file) return false;
    const std::string& path = *routine.position.file;
    const std::string_view headers = "/usr/include/";
    const bool in_library =
        (path.starts_with(headers) && path.find('/', headers.size()) == std::string::npos) ||
        path.find("/include/c++/") != std::string::npos ||
        path.find("-linux-gnu/sys/") != std::string::npos ||
        path.find("-linux-gnu/bits/") != std::string::npos;
    return in_library && std::ranges::none_of(routine.parameters, [](const Var& parameter) {
               return parameter->object && parameter->object->form == ObjectType::Form::Procedure;
           });
}

} // namespace

Memory memory_of(const Routine& routine) {
    const Family* family = family_of(routine);
    if (family != nullptr) return family->memory;
    const auto is_number = [](const Var& var) {
        return var->storage == Storage::Value && var->type != Type::Object;
    };
    if (!is_standard(routine)) return Memory::Unknown;
    return std::ranges::all_of(routine.parameters, is_number) ? Memory::None : Memory::Unknown;
}

bool uses_earlier_arrays(const Routine& routine) {
    const std::string_view name = routine.name;
    return family_of(routine) != nullptr && (name.ends_with("_execute") || name.ends_with("_execute_"));
}

bool reaches_globals(const Routine& routine) {
    return !routine.rule && !routine.communication && family_of(routine) == nullptr && !is_standard(routine);
}

bool may_write(const Routine& routine, std::size_t position, const Var& storage) {
    // What a constant pointer points at is not constant.
    const auto is_read_only = [&](const Var& var) {
        return var->intent == Intent::In && var->links.empty() &&
               (var->storage != Storage::Pointer || (routine.language == Language::C && !var->owner));
    };
    if (storage->scope == Scope::Constant || is_read_only(storage)) return false;
    if (position < routine.parameters.size()) {
        const Var& parameter = routine.parameters[position];
        if (parameter->storage == Storage::Value || is_read_only(parameter)) return false;
    }
    const Family* family = family_of(routine);
    if (family == nullptr || routine.communication) return true;
    if (family->writes == Writes::NotFirst) return position > 0;
    return family->writes == Writes::Anything || !is_real(storage->type);
}

} // namespace ebbtide::analysis
