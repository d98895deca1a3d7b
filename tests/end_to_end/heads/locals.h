struct gas {
    double c_p, c_v;
};
