! A region over module arrays and structures, in a host that cannot all be read.
module tiles
  implicit none
  type :: field
    real(8), allocatable :: density(:, :)
  end type field
  type :: tile
    type(field) :: field
  end type tile
  type :: chunk_type
    type(tile), allocatable :: tiles(:)
  end type chunk_type
  type(chunk_type) :: chunk
  real(8), allocatable :: mass(:)
end module tiles

subroutine hydro(dt)
  use tiles
  implicit none
  real(8), intent(in) :: dt
  real(8) :: scratch(2)
  real(16) :: wide
  integer :: t
  wide = dt
  ! begin step
  do t = 1, size(chunk%tiles)
    scratch = dt*chunk%tiles(t)%field%density(:, 0)
    chunk%tiles(t)%field%density(:, 0) = scratch**2
    mass(t) = sum(scratch)
  end do
  ! end step
  wide = wide*t
  print *, 'wide =', real(wide), 'mass =', mass(2)
end subroutine hydro

program main
  use tiles
  allocate (chunk%tiles(2), mass(2))
  do k = 1, 2
    allocate (chunk%tiles(k)%field%density(2, 0:0))
    chunk%tiles(k)%field%density = k
  end do
  call hydro(3d0)
end program main
