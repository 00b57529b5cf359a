/* Written by hot_code.py. */
SECTIONS {
.text.at_rest : { *(
.text._RINvMNtNtCsjrHSEGnQ3l9_3std4sync9once_lockINtB3_8OnceLockINtNtB5_14reentrant_lock13ReentrantLockINtNtCsgEmfK2I1SDS_4core4cell7RefCellINtNtNtNtB7_2io8buffered10linewriter10LineWriterNtNtB2e_5stdio9StdoutRawEEEE10initializeNCINvB2_11get_or_initNCNvB2V_7*
.text._RINvMs_NtNtNtCslNYArtu3iFV_5alloc11collections5btree6removeINtNtB7_4node6HandleINtBY_7NodeRefNtNtBY_6marker3Mutj*
.text._RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeNtNtNtCsjrHSEGnQ3l9_3std2io5error5* .text._RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeNtNtNtNtNtN*
.text._RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeS* .text._RINvNtCsj* .text._RINvNtNtNtNtCsj* .text._RINvNv* .text._RNCINvM* .text._RNCNvNtNtNtCsjrHSEGnQ3l9_3std3sys3* .text._RNvCsf*
.text._RNvMNtCsjrHSEGnQ3l9_3std4timeNtB2_7Instant7* .text._RNvMNtCsl* .text._RNvMNtNtCsgEmfK2I1SDS_4core3* .text._RNvMNtNtNtNtCsjrHSEGnQ3l9_3std3sys3*
.text._RNvMNtNtNtNtCsjrHSEGnQ3l9_3std3sys4sync5* .text._RNvMNtNtNtNtCsjrHSEGnQ3l9_3std3sys4sync7* .text._RNvMNtNtNtNtCsjrHSEGnQ3l9_3std3sys7process4unix4unixNtNtB4_6common7Command5* .text._RNvMs0*
.text._RNvMs16* .text._RNvMs2_NtCsjrHSEGnQ3l9_3std2fsNtB5_4File8s* .text._RNvMs2_NtCsl* .text._RNvMs3* .text._RNvMs4_NtCsl* .text._RNvMs5_NtNtCsjrHSEGnQ3l9_3std2io5errorNtB5_5Error4k*
.text._RNvMs7* .text._RNvMs8_NtC* .text._RNvMsC* .text._RNvMsF* .text._RNvMsY* .text._RNvMs_NtNtCsjrHSEGnQ3l9_3std6* .text._RNvMs_NtNtCsl* .text._RNvMs_NtNtNtCsjrHSEGnQ3l9_3std3*
.text._RNvMs_NtNtNtNtCsjrHSEGnQ3l9_3std3* .text._RNvMsa_NtCsgEmfK2I1SDS_4core3fmtNtB5_9Formatter12* .text._RNvMsa_NtCsgEmfK2I1SDS_4core3fmtNtB5_9Formatter3* .text._RNvMsf_NtNtNtCsg*
.text._RNvMsi* .text._RNvMsk* .text._RNvMsl* .text._RNvMsn_NtCslNYArtu3iFV_5alloc4syncINtB5_3ArcN* .text._RNvMsr* .text._RNvMsz_NtNtNtCslNYArtu3iFV_5alloc11collections5btree3mapINtB5_8IntoIterN*
.text._RNvNtCsgEmfK2I1SDS_4core3fmt5* .text._RNvNtCsj* .text._RNvNtCslNYArtu3iFV_5alloc5b* .text._RNvNtNtCs6* .text._RNvNtNtCsgEmfK2I1SDS_4core3* .text._RNvNtNtCsgEmfK2I1SDS_4core5*
.text._RNvNtNtCsj* .text._RNvNtNtNtCsgEmfK2I1SDS_4core9* .text._RNvNtNtNtCsj* .text._RNvNtNtNtNtCsjrHSEGnQ3l9_3std3sys1* .text._RNvNtNtNtNtCsjrHSEGnQ3l9_3std3sys2fs4unix15remove_dir_impl21*
.text._RNvNtNtNtNtCsjrHSEGnQ3l9_3std3sys2io5* .text._RNvNtNtNtNtCsjrHSEGnQ3l9_3std3sys3pal4unix2os1* .text._RNvNtNtNtNtNtCsjrHSEGnQ3l9_3std3sys3pal4unix14stack_overflow1*
.text._RNvNtNtNtNtNtCsjrHSEGnQ3l9_3std3sys3pal4unix14stack_overflow3imp12* .text._RNvNvMNtNtCsg* .text._RNvNvMs0* .text._RNvNvMsa* .text._RNvNvNtC* .text._RNvNvNtNtNtN*
.text._RNvXNtNtCsjrHSEGnQ3l9_3std6* .text._RNvXNtNtNtCsgEmfK2I1SDS_4core3* .text._RNvXs0_NtNtCsgEmfK2I1SDS_4core3n* .text._RNvXs0_NtNtCsj* .text._RNvXs1Y*
.text._RNvXs1i_NtCsgEmfK2I1SDS_4core3fmtRNtNtNtB8_3net7ip_addr8Ipv4* .text._RNvXs1i_NtCsgEmfK2I1SDS_4core3fmtReNtB6_7Display3fmtC* .text._RNvXs2_NtNtCsgEmfK2I1SDS_4core3s*
.text._RNvXs2_NtNtCsjrHSEGnQ3l9_3std4* .text._RNvXs2_NtNtN* .text._RNvXs3_NtCsgEmfK2I1SDS_4core4* .text._RNvXs3_NtNtNtCsg*
.text._RNvXs4_NtCslNYArtu3iFV_5alloc6stringNtB5_6StringNtNtCsgEmfK2I1SDS_4core5clone5Clone5* .text._RNvXs4_NtNtC* .text._RNvXs6_NtNtCsg* .text._RNvXs7_NtC* .text._RNvXs8_NtCsj* .text._RNvXsB*
.text._RNvXsX_NtNtCsg* .text._RNvXsZ* .text._RNvXs_NtC* .text._RNvXs_NtNtCsgEmfK2I1SDS_4core3str7* .text._RNvXs_NvM* .text._RNvXsa_NtCsjrHSEGnQ3l9_3std2fsNtB5_4FileNtNtB7_2io4Read11*
.text._RNvXsa_NtNtCsgEmfK2I1SDS_4core3n* .text._RNvXsb_NtCsjrHSEGnQ3l9_3std2fsNtB5_4FileNtNtB7_2io5Write5w* .text._RNvXsc* .text._RNvXsd_NtNtN* .text._RNvXsf_NtCsl* .text._RNvXsh_NtC*
.text._RNvXsi_NtC* .text._RNvXsj_NtCsj* .text._RNvXso_NtNtCsj* .text._RNvXsq_NtCsl* .text._RNvXsw_NtNtCsl* .text._RNvXsz_NtN*
.text._ZN100_$LT$$RF$mut$u20$serde_json..ser..Serializer$LT$W$C$F$GT$$u20$as$u20$serde_core..ser..Serializer$GT$13serialize_st* .text._ZN100_$LT$pr* .text._ZN101_$LT$$* .text._ZN101_$LT$al*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4n*
.text._ZN102_$LT$core..iter..adapters..map..Map$LT$I$C$F$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$8*
.text._ZN102_$LT$tokio..task..task_local..TaskLocalFuture$LT$T$C$F$GT$$u20$as$u20$core..future..future..Future$GT$4* .text._ZN102_$LT$tr* .text._ZN103* .text._ZN104_$LT$a*
.text._ZN104_$LT$core..iter..adapters..cloned..Cloned$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4n* .text._ZN104_$LT$core..iter..adapters..co* .text._ZN104_$LT$t*
.text._ZN106_$LT$core..iter..adapters..GenericShunt$LT$I$C$R$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4*
.text._ZN106_$LT$core..iter..adapters..chain..Chain$LT$A$C$B$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN107_$LT$w* .text._ZN108_$LT$al* .text._ZN108_$LT$t*
.text._ZN109_$LT$alloc..v* .text._ZN109_$LT$ha* .text._ZN10hyper_util6client1* .text._ZN10hyper_util6client5* .text._ZN10hyper_util6client6legacy7connect3dns11SocketAddrs9*
.text._ZN10hyper_util6client6legacy7connect4http13* .text._ZN10hyper_util6client6legacy7connect4http19ConnectingTcpRemote3* .text._ZN10hyper_util6client6legacy7connect4http7*
.text._ZN10serde_core2de5impls61_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$i3* .text._ZN10serde_core2de5impls61_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$u6*
.text._ZN10serde_core2de5impls62* .text._ZN10serde_core2de5impls79* .text._ZN10serde_core2de5impls83* .text._ZN10serde_core2de9MapAccess1* .text._ZN10serde_core3ser12*
.text._ZN10serde_core3ser5impls75* .text._ZN10serde_core3ser5impls83* .text._ZN10serde_json2de10from_t* .text._ZN10serde_json2de12ParserNumber5* .text._ZN10serde_json2de21Deserializer$LT$R$GT$11*
.text._ZN10serde_json2de21Deserializer$LT$R$GT$12* .text._ZN10serde_json2de21Deserializer$LT$R$GT$13parse_i* .text._ZN10serde_json2de21Deserializer$LT$R$GT$14i*
.text._ZN10serde_json2de21Deserializer$LT$R$GT$18parse_o* .text._ZN10serde_json2de21Deserializer$LT$R$GT$3* .text._ZN10serde_json2de21Deserializer$LT$R$GT$7* .text._ZN10serde_json2de8*
.text._ZN10serde_json3map59Map$LT$alloc..string..String$C$serde_json..value..Value$GT$6* .text._ZN10serde_json3raw12* .text._ZN10serde_json3raw8RawValue10* .text._ZN10serde_json3raw8RawValue13*
.text._ZN10serde_json3s* .text._ZN10serde_json4read9* .text._ZN10serde_json5value3* .text._ZN10serde_json5value8* .text._ZN10t* .text._ZN111_$LT$a* .text._ZN112_$LT$t*
.text._ZN113_$LT$core..o* .text._ZN113_$LT$f* .text._ZN113_$LT$t* .text._ZN115_$LT$co* .text._ZN116_$LT$a*
.text._ZN116_$LT$core..iter..adapters..flatten..FlattenCompat$LT$I$C$U$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4f* .text._ZN117_$LT$f* .text._ZN118*
.text._ZN11parking_lot9raw_mutex8RawMutex9* .text._ZN11toml_parser5* .text._ZN11toml_parser6parser8document12* .text._ZN11toml_parser6parser8document14* .text._ZN11toml_parser6parser8document17o*
.text._ZN11toml_parser6parser8document18* .text._ZN11toml_parser6parser8document25on_e* .text._ZN11toml_parser6parser8document9* .text._ZN11toml_parser6s* .text._ZN11toml_parser7decoder6scalar13*
.text._ZN11toml_parser7decoder6scalar9* .text._ZN11toml_parser7decoder6string15b* .text._ZN11toml_parser7decoder6string19d* .text._ZN11tu* .text._ZN121_$LT$c* .text._ZN123_$LT$u*
.text._ZN124_$LT$$* .text._ZN124_$LT$tracing_subscriber..fmt..fmt_layer..Layer$LT$S$C$N$C$E$C$W$GT$$u20$as$u20$tracing_subscriber..layer..Layer$LT$S$GT$$GT$1*
.text._ZN124_$LT$tracing_subscriber..fmt..fmt_layer..Layer$LT$S$C$N$C$E$C$W$GT$$u20$as$u20$tracing_subscriber..layer..Layer$LT$S$GT$$GT$7*
.text._ZN124_$LT$tracing_subscriber..fmt..fmt_layer..Layer$LT$S$C$N$C$E$C$W$GT$$u20$as$u20$tracing_subscriber..layer..Layer$LT$S$GT$$GT$8* .text._ZN129* .text._ZN12clap_builder4*
.text._ZN12clap_builder6output8textwrap4w* .text._ZN12clap_builder6p* .text._ZN12clap_builder7builder3arg3Arg11* .text._ZN12clap_builder7builder3arg3Arg18c*
.text._ZN12clap_builder7builder3arg3Arg8r* .text._ZN12clap_builder7builder3e* .text._ZN12clap_builder7builder6* .text._ZN12clap_builder7builder7command7Command10*
.text._ZN12clap_builder7builder7command7Command11_* .text._ZN12clap_builder7builder7command7Command12a* .text._ZN12clap_builder7builder7command7Command14r*
.text._ZN12clap_builder7builder7command7Command19* .text._ZN12clap_builder7builder7command7Command21* .text._ZN12clap_builder7builder7command7Command4*
.text._ZN12clap_builder7builder7command7Command5* .text._ZN12clap_builder7builder7command7Command9* .text._ZN12clap_builder7builder9* .text._ZN12futures_core4* .text._ZN12futures_t*
.text._ZN12futures_util4* .text._ZN12futures_util6stream6* .text._ZN12nu_ansi_term5* .text._ZN12sh* .text._ZN12t* .text._ZN130* .text._ZN132_$LT$ht* .text._ZN13d* .text._ZN151_$LT$$*
.text._ZN158* .text._ZN16percent_encoding12* .text._ZN171_$LT$$* .text._ZN173*
.text._ZN175_$LT$serde_json..value..de..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$serde_json..value..Value$GT$..deserialize..ValueVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_m*
.text._ZN177_$LT$p* .text._ZN17prometheus_client7metrics6* .text._ZN17prometheus_client7metrics9histogram15* .text._ZN17prometheus_client7metrics9histogram18reset_i*
.text._ZN17prometheus_client7metrics9histogram9* .text._ZN17tokio_tungstenite6compat3* .text._ZN18r* .text._ZN18t* .text._ZN192_$LT$phonond..c* .text._ZN195_$LT$phonond..config..s*
.text._ZN19serde_path_to_error2de94_$LT$impl$u20$serde_core..de..Visitor$u20$for$u20$serde_path_to_error..wrap..Wrap$LT$X$GT$$GT$18* .text._ZN20s* .text._ZN215_$LT$phonond..agent..adapters..c*
.text._ZN217* .text._ZN221* .text._ZN36* .text._ZN38_$LT$u6* .text._ZN3h* .text._ZN3m* .text._ZN3std11collections4hash3map28HashMap$LT$K$C$V$C$S$C$A$GT$6i* .text._ZN3std2fs15*
.text._ZN3std2io17* .text._ZN3std2io5Write9write_a* .text._ZN3std3* .text._ZN3std4* .text._ZN3std6thread5* .text._ZN3std7process7Command4* .text._ZN3url1* .text._ZN3url3Url4h*
.text._ZN3url3Url8* .text._ZN3url4host16* .text._ZN3url4host4* .text._ZN3url6parser1* .text._ZN3url6parser6Parser10parse_p* .text._ZN3url6parser6Parser16* .text._ZN3url6parser6Parser18*
.text._ZN3url6parser6Parser23* .text._ZN3url6parser6Parser24* .text._ZN42* .text._ZN44_$LT$$RF$T$u20$as$u20$core..fmt..D* .text._ZN4a* .text._ZN4core3fmt5Write9* .text._ZN4core3o*
.text._ZN4core3ptr100* .text._ZN4core3ptr101drop_in_place$LT$core..result..Result$LT$t* .text._ZN4core3ptr102* .text._ZN4core3ptr103drop_in_place$LT$s*
.text._ZN4core3ptr103drop_in_place$LT$tokio..sync..m* .text._ZN4core3ptr104drop_in_place$LT$tok* .text._ZN4core3ptr105* .text._ZN4core3ptr106drop_in_place$LT$t*
.text._ZN4core3ptr107drop_in_place$LT$alloc..vec..i* .text._ZN4core3ptr107drop_in_place$LT$core..option..Option$LT$c* .text._ZN4core3ptr107drop_in_place$LT$phonond..work..W*
.text._ZN4core3ptr107drop_in_place$LT$tokio..sync..w* .text._ZN4core3ptr108drop_in_place$LT$phonond..ap* .text._ZN4core3ptr108drop_in_place$LT$t*
.text._ZN4core3ptr109drop_in_place$LT$core..option..Option$LT$alloc..vec..Vec$LT$p* .text._ZN4core3ptr109drop_in_place$LT$t* .text._ZN4core3ptr110drop_in_place$LT$ax*
.text._ZN4core3ptr110drop_in_place$LT$core..option..Option$LT$phonond..a* .text._ZN4core3ptr110drop_in_place$LT$tok* .text._ZN4core3ptr111drop_in_place$LT$phonond..ap*
.text._ZN4core3ptr111drop_in_place$LT$tokio..t* .text._ZN4core3ptr112* .text._ZN4core3ptr1143* .text._ZN4core3ptr114drop_in_place$LT$a* .text._ZN4core3ptr115*
.text._ZN4core3ptr116drop_in_place$LT$alloc..v* .text._ZN4core3ptr117drop_in_place$LT$phonond..w* .text._ZN4core3ptr117drop_in_place$LT$t* .text._ZN4core3ptr118drop_in_place$LT$$*
.text._ZN4core3ptr118drop_in_place$LT$h* .text._ZN4core3ptr119* .text._ZN4core3ptr120drop_in_place$LT$ax* .text._ZN4core3ptr120drop_in_place$LT$t* .text._ZN4core3ptr121drop_in_place$LT$h*
.text._ZN4core3ptr121drop_in_place$LT$phonond..sy* .text._ZN4core3ptr122* .text._ZN4core3ptr123drop_in_place$LT$alloc..v* .text._ZN4core3ptr124drop_in_place$LT$s*
.text._ZN4core3ptr124drop_in_place$LT$tokio..sync..o* .text._ZN4core3ptr125drop_in_place$LT$f* .text._ZN4core3ptr127* .text._ZN4core3ptr128drop_in_place$LT$alloc..c*
.text._ZN4core3ptr128drop_in_place$LT$phonond..s* .text._ZN4core3ptr128drop_in_place$LT$tokio..runtime..task..core..Stage$LT$phonond..l* .text._ZN4core3ptr129drop_in_place$LT$s*
.text._ZN4core3ptr129drop_in_place$LT$t* .text._ZN4core3ptr130drop_in_place$LT$phonond..s* .text._ZN4core3ptr131drop_in_place$LT$tokio..r* .text._ZN4core3ptr132drop_in_place$LT$t*
.text._ZN4core3ptr133drop_in_place$LT$phonond..a* .text._ZN4core3ptr133drop_in_place$LT$tokio..sync..mpsc..bounded..Sender$LT$a* .text._ZN4core3ptr134drop_in_place$LT$a*
.text._ZN4core3ptr136drop_in_place$LT$phonond..workspace..l* .text._ZN4core3ptr137drop_in_place$LT$core..o* .text._ZN4core3ptr138drop_in_place$LT$h*
.text._ZN4core3ptr138drop_in_place$LT$phonond..ap* .text._ZN4core3ptr138drop_in_place$LT$phonond..session..f* .text._ZN4core3ptr139drop_in_place$LT$phonond..work..s*
.text._ZN4core3ptr140drop_in_place$LT$$LT* .text._ZN4core3ptr140drop_in_place$LT$core..i* .text._ZN4core3ptr140drop_in_place$LT$phonond..workspace..l* .text._ZN4core3ptr141drop_in_place$LT$$u*
.text._ZN4core3ptr142drop_in_place$LT$tokio..f* .text._ZN4core3ptr143drop_in_place$LT$a* .text._ZN4core3ptr143drop_in_place$LT$f* .text._ZN4core3ptr143drop_in_place$LT$tokio_*
.text._ZN4core3ptr145drop_in_place$LT$tokio_* .text._ZN4core3ptr146drop_in_place$LT$phonond..workspace..project..r* .text._ZN4core3ptr147drop_in_place$LT$tokio..time..timeout..Timeout$LT$p*
.text._ZN4core3ptr148drop_in_place$LT$phonond..work..schedule..c* .text._ZN4core3ptr148drop_in_place$LT$tokio..t* .text._ZN4core3ptr149drop_in_place$LT$cl*
.text._ZN4core3ptr150drop_in_place$LT$core..result..Result$LT$core..r* .text._ZN4core3ptr151drop_in_place$LT$phonond..workspace..project..reg* .text._ZN4core3ptr152drop_in_place$LT$$LP$tokio_*
.text._ZN4core3ptr153drop_in_place$LT$phonond..s* .text._ZN4core3ptr153drop_in_place$LT$phonond..workspace..p* .text._ZN4core3ptr155drop_in_place$LT$t* .text._ZN4core3ptr156*
.text._ZN4core3ptr158drop_in_place$LT$c* .text._ZN4core3ptr159drop_in_place$LT$tokio..sync..m* .text._ZN4core3ptr159drop_in_place$LT$tokio_util..sync..cancellation_token..R*
.text._ZN4core3ptr160drop_in_place$LT$tokio_* .text._ZN4core3ptr162* .text._ZN4core3ptr163drop_in_place$LT$tokio_* .text._ZN4core3ptr164* .text._ZN4core3ptr167drop_in_place$LT$tokio_*
.text._ZN4core3ptr168drop_in_place$LT$core..i* .text._ZN4core3ptr169* .text._ZN4core3ptr171* .text._ZN4core3ptr172drop_in_place$LT$t* .text._ZN4core3ptr173drop_in_place$LT$f*
.text._ZN4core3ptr173drop_in_place$LT$t* .text._ZN4core3ptr174drop_in_place$LT$t* .text._ZN4core3ptr175drop_in_place$LT$phonond..work.*
.text._ZN4core3ptr175drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$alloc..vec..Vec$LT$phonond..s* .text._ZN4core3ptr175drop_in_place$LT$tokio_*
.text._ZN4core3ptr176drop_in_place$LT$$* .text._ZN4core3ptr179drop_in_place$LT$tokio..sync..oneshot..Sender$LT$core..result..Result$LT$c*
.text._ZN4core3ptr180drop_in_place$LT$phonond..workspace..project..reg* .text._ZN4core3ptr180drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$alloc..vec..Vec$LT$phonond..s*
.text._ZN4core3ptr181drop_in_place$LT$tokio..r* .text._ZN4core3ptr181drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$c*
.text._ZN4core3ptr183drop_in_place$LT$phonond..workspace..project..r* .text._ZN4core3ptr183drop_in_place$LT$tokio..t*
.text._ZN4core3ptr185drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$a* .text._ZN4core3ptr186drop_in_place$LT$c* .text._ZN4core3ptr186drop_in_place$LT$h*
.text._ZN4core3ptr186drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio_* .text._ZN4core3ptr187drop_in_place$LT$tokio_* .text._ZN4core3ptr188drop_in_place$LT$p*
.text._ZN4core3ptr189drop_in_place$LT$t* .text._ZN4core3ptr190drop_in_place$LT$t* .text._ZN4core3ptr194drop_in_place$LT$p* .text._ZN4core3ptr195drop_in_place$LT$phonond..store..writer..W*
.text._ZN4core3ptr196drop_in_place$LT$h* .text._ZN4core3ptr197* .text._ZN4core3ptr198drop_in_place$LT$p* .text._ZN4core3ptr199* .text._ZN4core3ptr20* .text._ZN4core3ptr21*
.text._ZN4core3ptr222drop_in_place$LT$f* .text._ZN4core3ptr223drop_in_place$LT$$LP* .text._ZN4core3ptr227* .text._ZN4core3ptr229drop_in_place$LT$tokio..t*
.text._ZN4core3ptr230drop_in_place$LT$phonond..store..Store..r* .text._ZN4core3ptr233drop_in_place$LT$t* .text._ZN4core3ptr236drop_in_place$LT$c* .text._ZN4core3ptr237drop_in_place$LT$c*
.text._ZN4core3ptr238drop_in_place$LT$a*
.text._ZN4core3ptr244drop_in_place$LT$core..iter..adapters..chain..Chain$LT$alloc..vec..into_iter..IntoIter$LT$alloc..sync..Arc$LT$phonond..tenant..Tenant$GT$$GT$$C$core..array..iter..IntoIter$LT$alloc..sync..Arc$LT$phonond..tenant..Tenant$GT$$C$2*
.text._ZN4core3ptr244drop_in_place$LT$phonond..store..w* .text._ZN4core3ptr245drop_in_place$LT$phonond..store..Store..w* .text._ZN4core3ptr246drop_in_place$LT$tokio..r*
.text._ZN4core3ptr247drop_in_place$LT$t* .text._ZN4core3ptr248drop_in_place$LT$phonond..l* .text._ZN4core3ptr248drop_in_place$LT$phonond..workspace..disk..blocking$LT$alloc..vec..Vec$LT$p*
.text._ZN4core3ptr249drop_in_place$LT$phonond..store..S* .text._ZN4core3ptr251drop_in_place$LT$t* .text._ZN4core3ptr252drop_in_place$LT$t* .text._ZN4core3ptr254*
.text._ZN4core3ptr255drop_in_place$LT$phonond..store..writer..W* .text._ZN4core3ptr256drop_in_place$LT$tokio..t* .text._ZN4core3ptr258drop_in_place$LT$t*
.text._ZN4core3ptr260drop_in_place$LT$phonond..store..Store..read$LT$a* .text._ZN4core3ptr262drop_in_place$LT$c*
.text._ZN4core3ptr263drop_in_place$LT$phonond..store..Store..read$LT$alloc..vec..Vec$LT$phonond..protocol..n* .text._ZN4core3ptr269drop_in_place$LT$c*
.text._ZN4core3ptr270drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..t*
.text._ZN4core3ptr273drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$phonond..workspace..project..reg*
.text._ZN4core3ptr274drop_in_place$LT$phonond..store..Store..read$LT$a* .text._ZN4core3ptr276drop_in_place$LT$phonond..store..Store..write$LT$alloc..vec..Vec$LT$phonond..s*
.text._ZN4core3ptr277drop_in_place$LT$f* .text._ZN4core3ptr280drop_in_place$LT$phonond..w*
.text._ZN4core3ptr286drop_in_place$LT$phonond..store..writer..Writer..submit$LT$alloc..vec..Vec$LT$phonond..s* .text._ZN4core3ptr288* .text._ZN4core3ptr292drop_in_place$LT$tokio_*
.text._ZN4core3ptr295drop_in_place$LT$f* .text._ZN4core3ptr299drop_in_place$LT$phonond..store..Store..w* .text._ZN4core3ptr301drop_in_place$LT$phonond..store..Store..read$LT$a*
.text._ZN4core3ptr303drop_in_place$LT$$* .text._ZN4core3ptr308drop_in_place$LT$$* .text._ZN4core3ptr308drop_in_place$LT$tr* .text._ZN4core3ptr309* .text._ZN4core3ptr320*
.text._ZN4core3ptr330drop_in_place$LT$phonond..store..w* .text._ZN4core3ptr334drop_in_place$LT$c* .text._ZN4core3ptr336drop_in_place$LT$t* .text._ZN4core3ptr338drop_in_place$LT$c*
.text._ZN4core3ptr349drop_in_place$LT$f* .text._ZN4core3ptr352* .text._ZN4core3ptr356drop_in_place$LT$c* .text._ZN4core3ptr35drop_in_place$LT$h* .text._ZN4core3ptr365drop_in_place$LT$t*
.text._ZN4core3ptr384drop_in_place$LT$f* .text._ZN4core3ptr388drop_in_place$LT$$* .text._ZN4core3ptr38d* .text._ZN4core3ptr39drop_in_place$LT$p*
.text._ZN4core3ptr403drop_in_place$LT$phonond..app..dispatch..table..Table..add$LT$phonond..protocol..d* .text._ZN4core3ptr404drop_in_place$LT$p* .text._ZN4core3ptr409drop_in_place$LT$t*
.text._ZN4core3ptr40drop_in_place$LT$r* .text._ZN4core3ptr40drop_in_place$LT$s* .text._ZN4core3ptr415* .text._ZN4core3ptr41drop_in_place$LT$h* .text._ZN4core3ptr41drop_in_place$LT$p*
.text._ZN4core3ptr41drop_in_place$LT$rusq* .text._ZN4core3ptr42drop_in_place$LT$s* .text._ZN4core3ptr42drop_in_place$LT$tokio..p* .text._ZN4core3ptr43drop_in_place$LT$ru*
.text._ZN4core3ptr445drop_in_place$LT$c* .text._ZN4core3ptr44drop_in_place$LT$phonond..co* .text._ZN4core3ptr456* .text._ZN4core3ptr45drop_in_place$LT$serde_json..v* .text._ZN4core3ptr46d*
.text._ZN4core3ptr47drop_in_place$LT$phonond..w* .text._ZN4core3ptr47drop_in_place$LT$s* .text._ZN4core3ptr47drop_in_place$LT$t* .text._ZN4core3ptr49drop_in_place$LT$h*
.text._ZN4core3ptr49drop_in_place$LT$phonond..ap* .text._ZN4core3ptr509* .text._ZN4core3ptr50drop_in_place$LT$phonond..w* .text._ZN4core3ptr50drop_in_place$LT$tokio..s*
.text._ZN4core3ptr514drop_in_place$LT$c* .text._ZN4core3ptr51drop_in_place$LT$phonond..l* .text._ZN4core3ptr51drop_in_place$LT$phonond..store..w* .text._ZN4core3ptr51drop_in_place$LT$rusq*
.text._ZN4core3ptr52drop_in_place$LT$phonond..co* .text._ZN4core3ptr52drop_in_place$LT$phonond..l* .text._ZN4core3ptr52drop_in_place$LT$s*
.text._ZN4core3ptr53drop_in_place$LT$phonond..protocol..a* .text._ZN4core3ptr53drop_in_place$LT$phonond..store..r* .text._ZN4core3ptr53drop_in_place$LT$rusq*
.text._ZN4core3ptr53drop_in_place$LT$t* .text._ZN4core3ptr54drop_in_place$LT$phonond..a* .text._ZN4core3ptr54drop_in_place$LT$phonond..h* .text._ZN4core3ptr54drop_in_place$LT$phonond..sys..p*
.text._ZN4core3ptr54drop_in_place$LT$t* .text._ZN4core3ptr55drop_in_place$LT$phonond..work..schedule..S* .text._ZN4core3ptr55drop_in_place$LT$ru* .text._ZN4core3ptr55drop_in_place$LT$tok*
.text._ZN4core3ptr56* .text._ZN4core3ptr57drop_in_place$LT$phonond..agent..a* .text._ZN4core3ptr57drop_in_place$LT$phonond..s* .text._ZN4core3ptr58drop_in_place$LT$$*
.text._ZN4core3ptr58drop_in_place$LT$phonond..app..o* .text._ZN4core3ptr58drop_in_place$LT$phonond..c* .text._ZN4core3ptr58drop_in_place$LT$phonond..l* .text._ZN4core3ptr58drop_in_place$LT$rusq*
.text._ZN4core3ptr592* .text._ZN4core3ptr59drop_in_place$LT$c* .text._ZN4core3ptr59drop_in_place$LT$phonond..sy* .text._ZN4core3ptr59drop_in_place$LT$serde_j*
.text._ZN4core3ptr59drop_in_place$LT$tokio..n* .text._ZN4core3ptr60drop_in_place$LT$axum..r* .text._ZN4core3ptr60drop_in_place$LT$clap_builder..b*
.text._ZN4core3ptr60drop_in_place$LT$tungstenite..protocol..W* .text._ZN4core3ptr61drop_in_place$LT$$u5b$phonond..protocol..i* .text._ZN4core3ptr61drop_in_place$LT$phonond..app..n*
.text._ZN4core3ptr62drop_in_place$LT$c* .text._ZN4core3ptr62drop_in_place$LT$phonond..ap* .text._ZN4core3ptr63drop_in_place$LT$clap_builder..p* .text._ZN4core3ptr63drop_in_place$LT$t*
.text._ZN4core3ptr64drop_in_place$LT$$* .text._ZN4core3ptr64drop_in_place$LT$h* .text._ZN4core3ptr65drop_in_place$LT$t* .text._ZN4core3ptr66drop_in_place$LT$$u5b$phonond..protocol..d*
.text._ZN4core3ptr66drop_in_place$LT$phonond..protocol..d* .text._ZN4core3ptr66drop_in_place$LT$t* .text._ZN4core3ptr67drop_in_place$LT$phonond..sys..p* .text._ZN4core3ptr67drop_in_place$LT$t*
.text._ZN4core3ptr69drop_in_place$LT$c* .text._ZN4core3ptr69drop_in_place$LT$t* .text._ZN4core3ptr70* .text._ZN4core3ptr72drop_in_place$LT$n* .text._ZN4core3ptr72drop_in_place$LT$t*
.text._ZN4core3ptr73drop_in_place$LT$phonond..ap* .text._ZN4core3ptr73drop_in_place$LT$s* .text._ZN4core3ptr74drop_in_place$LT$$u* .text._ZN4core3ptr75drop_in_place$LT$c*
.text._ZN4core3ptr75drop_in_place$LT$to* .text._ZN4core3ptr76* .text._ZN4core3ptr77drop_in_place$LT$alloc..vec..Vec$LT$phonond..c* .text._ZN4core3ptr77drop_in_place$LT$phonond..agent..p*
.text._ZN4core3ptr77drop_in_place$LT$phonond..l* .text._ZN4core3ptr78drop_in_place$LT$cl* .text._ZN4core3ptr78drop_in_place$LT$phonond..ap* .text._ZN4core3ptr78drop_in_place$LT$phonond..l*
.text._ZN4core3ptr78drop_in_place$LT$phonond..work..W* .text._ZN4core3ptr79drop_in_place$LT$alloc..vec..Vec$LT$phonond..c* .text._ZN4core3ptr79drop_in_place$LT$phonond..ap*
.text._ZN4core3ptr79drop_in_place$LT$phonond..d* .text._ZN4core3ptr79drop_in_place$LT$phonond..http..t* .text._ZN4core3ptr80drop_in_place$LT$$*
.text._ZN4core3ptr80drop_in_place$LT$alloc..vec..Vec$LT$phonond..s* .text._ZN4core3ptr80drop_in_place$LT$phonond..agent..p* .text._ZN4core3ptr80drop_in_place$LT$phonond..daemon..Daemon..s*
.text._ZN4core3ptr81drop_in_place$LT$alloc..vec..Vec$LT$phonond..c* .text._ZN4core3ptr81drop_in_place$LT$alloc..vec..Vec$LT$phonond..protocol..o* .text._ZN4core3ptr81drop_in_place$LT$core..o*
.text._ZN4core3ptr81drop_in_place$LT$phonond..l* .text._ZN4core3ptr82drop_in_place$LT$phonond..agent..d* .text._ZN4core3ptr83drop_in_place$LT$phonond..session..S*
.text._ZN4core3ptr83drop_in_place$LT$phonond..t* .text._ZN4core3ptr84drop_in_place$LT$phonond..st* .text._ZN4core3ptr84drop_in_place$LT$t* .text._ZN4core3ptr85drop_in_place$LT$phonond..daemon..b*
.text._ZN4core3ptr85drop_in_place$LT$phonond..http..ser* .text._ZN4core3ptr85drop_in_place$LT$phonond..session..S* .text._ZN4core3ptr85drop_in_place$LT$phonond..sy* .text._ZN4core3ptr86*
.text._ZN4core3ptr87drop_in_place$LT$phonond..l* .text._ZN4core3ptr87drop_in_place$LT$phonond..work.* .text._ZN4core3ptr87drop_in_place$LT$t* .text._ZN4core3ptr88*
.text._ZN4core3ptr89drop_in_place$LT$a* .text._ZN4core3ptr89drop_in_place$LT$core..option..Option$LT$c* .text._ZN4core3ptr89drop_in_place$LT$phonond..agent..discovery..Agents..l*
.text._ZN4core3ptr89drop_in_place$LT$phonond..l* .text._ZN4core3ptr90* .text._ZN4core3ptr91drop_in_place$LT$c* .text._ZN4core3ptr91drop_in_place$LT$phonond..app..n*
.text._ZN4core3ptr91drop_in_place$LT$phonond..h* .text._ZN4core3ptr91drop_in_place$LT$phonond..sys..process..ca* .text._ZN4core3ptr92* .text._ZN4core3ptr93drop_in_place$LT$alloc..vec..Vec$LT$c*
.text._ZN4core3ptr93drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$phonond..store..s* .text._ZN4core3ptr93drop_in_place$LT$core..option..Option$LT$a*
.text._ZN4core3ptr93drop_in_place$LT$phonond..l* .text._ZN4core3ptr93drop_in_place$LT$phonond..workspace..git..command..Git..f* .text._ZN4core3ptr93drop_in_place$LT$tokio..n*
.text._ZN4core3ptr94drop_in_place$LT$core..option..Option$LT$h* .text._ZN4core3ptr94drop_in_place$LT$p* .text._ZN4core3ptr94drop_in_place$LT$tokio..s*
.text._ZN4core3ptr95drop_in_place$LT$alloc..c* .text._ZN4core3ptr95drop_in_place$LT$phonond..l* .text._ZN4core3ptr95drop_in_place$LT$phonond..store..r* .text._ZN4core3ptr96drop_in_place$LT$$*
.text._ZN4core3ptr96drop_in_place$LT$alloc..vec..s* .text._ZN4core3ptr96drop_in_place$LT$phonond..app..notification..S* .text._ZN4core3ptr96drop_in_place$LT$s*
.text._ZN4core3ptr97drop_in_place$LT$core..o* .text._ZN4core3ptr97drop_in_place$LT$tokio..n* .text._ZN4core3ptr98* .text._ZN4core3ptr99drop_in_place$LT$alloc..b*
.text._ZN4core3ptr99drop_in_place$LT$phonond..a* .text._ZN4core3str21_$LT$impl$u20$str$GT$1* .text._ZN4core3str4* .text._ZN4core4b* .text._ZN4core4hash1*
.text._ZN4core4iter6traits8iterator8Iterator5* .text._ZN4core4iter6traits8iterator8Iterator7* .text._ZN4core4iter6traits8iterator8Iterator8fo* .text._ZN4core5array7*
.text._ZN4core5slice4sort6shared9smallsort11* .text._ZN4core5slice5* .text._ZN4core6option15Option$LT$T$GT$8* .text._ZN4core6result19Result$LT$T$C$E$GT$7* .text._ZN4http3uri3Uri11*
.text._ZN4http3uri4* .text._ZN4http3uri9* .text._ZN4http6header3map15* .text._ZN4http6header3map18HeaderMap$LT$T$GT$10try_a* .text._ZN4http6header3map18HeaderMap$LT$T$GT$4g*
.text._ZN4http6header3map18HeaderMap$LT$T$GT$6a* .text._ZN4http6header4name10HeaderName1* .text._ZN4http6header4name14StandardHeader1* .text._ZN4http6header4name7* .text._ZN4http6header4name9*
.text._ZN4http6header5value11HeaderValue16* .text._ZN4http6method6* .text._ZN4http7* .text._ZN4idna5uts465Uts4617* .text._ZN4jiff2tz6o* .text._ZN4jiff3fmt8temporal7printer15DateTimePrinter1*
.text._ZN4jiff9timestamp9* .text._ZN4rand4rngs6thread3* .text._ZN4ring4hm* .text._ZN4ring6* .text._ZN4ring8* .text._ZN4s* .text._ZN4toml2de12deserializer1* .text._ZN4toml2de6parser3*
.text._ZN4toml2de6parser5v* .text._ZN4toml2de6parser8* .text._ZN4uuid2* .text._ZN50_$LT$$* .text._ZN52* .text._ZN53_$LT$T* .text._ZN54_$LT$i* .text._ZN54_$LT$u* .text._ZN55_$LT$b*
.text._ZN55_$LT$str$u20$as$u20$serde_json..value..index..Index$GT$10* .text._ZN56_$LT$$* .text._ZN56_$LT$F* .text._ZN56_$LT$u* .text._ZN57_$LT$u* .text._ZN5alloc11collections5btree3fix178*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$2* .text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$5*
.text._ZN5alloc11collections5btree3map25BTreeMap$LT$K$C$V$C$A$GT$6i* .text._ZN5alloc11collections5btree3map25I* .text._ZN5alloc11collections5btree3map5entry28*
.text._ZN5alloc11collections5btree4node117* .text._ZN5alloc11collections5btree4node210* .text._ZN5alloc11collections5btree6search9* .text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$13*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$4g* .text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$9p* .text._ZN5alloc3s* .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$14*
.text._ZN5alloc3vec16Vec$LT$T$C$A$GT$16i* .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$17* .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$6rem* .text._ZN5alloc3vec16Vec$LT$T$C$A$GT$8* .text._ZN5alloc3vec9f*
.text._ZN5alloc4* .text._ZN5alloc5boxed1* .text._ZN5alloc6borrow12Cow$LT$B$GT$1* .text._ZN5alloc7* .text._ZN5b* .text._ZN5i* .text._ZN5t*
.text._ZN5which6finder33WhichFindIterator$LT$TSys$C$F$GT$8* .text._ZN60_$LT$an* .text._ZN62_$LT$T* .text._ZN63_$LT$serde_json..value..Value$u20$as$u20$core..f* .text._ZN63_$LT$u*
.text._ZN65_$LT$ji* .text._ZN65_$LT$n* .text._ZN66_$LT$$R* .text._ZN66_$LT$alloc..borrow..Cow$LT$B$GT$$u20$as$u20$core..c* .text._ZN66_$LT$phonond..c* .text._ZN67_$LT$alloc..v*
.text._ZN67_$LT$c* .text._ZN67_$LT$phonond..c* .text._ZN67_$LT$st* .text._ZN68_$LT$a* .text._ZN68_$LT$b* .text._ZN68_$LT$core..option..Option$LT$T$GT$$u20$as$u20$core..clone..Clone$GT$5*
.text._ZN68_$LT$phonond..protocol..t* .text._ZN68_$LT$s* .text._ZN6memchr4arch6x86_644avx26memchr3One13* .text._ZN6memchr4arch6x86_644avx26memchr3One8*
.text._ZN6memchr4arch6x86_644avx26memchr3Two8* .text._ZN6memchr4arch6x86_646memchr10* .text._ZN6memchr4arch6x86_646memchr11memchr2_raw6* .text._ZN6memchr4arch6x86_646memchr11memchr2_raw9find_a*
.text._ZN70_$LT$a* .text._ZN70_$LT$clap_builder..builder..arg..Arg$u20$as$u20$core..c* .text._ZN70_$LT$serde_j* .text._ZN71_$LT$ax* .text._ZN71_$LT$core..h* .text._ZN71_$LT$sh*
.text._ZN72_$LT$$* .text._ZN72_$LT$alloc..st* .text._ZN72_$LT$c* .text._ZN73_$LT$P$u20$as$u20$clap_builder..builder..value_parser..AnyValueParser$GT$10*
.text._ZN73_$LT$P$u20$as$u20$clap_builder..builder..value_parser..AnyValueParser$GT$7* .text._ZN73_$LT$sh* .text._ZN73_$LT$te* .text._ZN74_$LT$T* .text._ZN74_$LT$p* .text._ZN74_$LT$tokio..t*
.text._ZN75_$LT$a* .text._ZN76_$LT$p* .text._ZN76_$LT$tr* .text._ZN77_$LT$$* .text._ZN77_$LT$al* .text._ZN77_$LT$s* .text._ZN77_$LT$t* .text._ZN77_$LT$u* .text._ZN78_$LT$al*
.text._ZN78_$LT$phonond..store..l* .text._ZN78_$LT$t* .text._ZN79_$LT$alloc..v* .text._ZN79_$LT$ha* .text._ZN79_$LT$t* .text._ZN7anstyle5s* .text._ZN7m* .text._ZN7phonond3app12notification12*
.text._ZN7phonond3app12notification13Notifications6* .text._ZN7phonond3app12notification13Notifications9s* .text._ZN7phonond3app12notification6* .text._ZN7phonond3app3*
.text._ZN7phonond3app7observe5* .text._ZN7phonond3app7observe7l* .text._ZN7phonond3app7observe7metrics6* .text._ZN7phonond3app7observe8* .text._ZN7phonond3app8dispatch3*
.text._ZN7phonond3app8dispatch5b* .text._ZN7phonond3app8dispatch5t* .text._ZN7phonond3app8dispatch6limits11* .text._ZN7phonond3app8dispatch8* .text._ZN7phonond3cli4m* .text._ZN7phonond3cli5ser*
.text._ZN7phonond3cli8terminal6Stream1* .text._ZN7phonond3sys3rpc5p* .text._ZN7phonond3sys3rpc6* .text._ZN7phonond3sys3rpc7t* .text._ZN7phonond3sys3rpc7unicode11well_formed17h*
.text._ZN7phonond3sys5exact4w* .text._ZN7phonond3sys7process11inheritance18restore_open_files17h* .text._ZN7phonond3sys7process13keeper_client12KeeperClient4*
.text._ZN7phonond3sys7process13keeper_client12KeeperClient5* .text._ZN7phonond3sys7process13keeper_client12KeeperClient7req* .text._ZN7phonond3sys7process4* .text._ZN7phonond3sys7process5*
.text._ZN7phonond3sys7process6keeper8protocol4* .text._ZN7phonond3sys7process6keeper8protocol8* .text._ZN7phonond3sys7process7* .text._ZN7phonond3sys7process8launcher5Scope1*
.text._ZN7phonond3sys7process8launcher5Scope5* .text._ZN7phonond3sys7process8launcher5Scope6* .text._ZN7phonond3sys7process8launcher5Scope7i* .text._ZN7phonond3sys7process8launcher8Launcher1*
.text._ZN7phonond3sys7process8launcher8Launcher3n* .text._ZN7phonond3sys7process8launcher8Launcher7* .text._ZN7phonond3sys7process8launcher8Launcher9* .text._ZN7phonond3sys9printable8*
.text._ZN7phonond3sys9printable9* .text._ZN7phonond4http5token7* .text._ZN7phonond4http6access6Access7r* .text._ZN7phonond4http6access6Access8* .text._ZN7phonond4http6ro*
.text._ZN7phonond4http6s* .text._ZN7phonond4l* .text._ZN7phonond4m* .text._ZN7phonond4work6engine14* .text._ZN7phonond4work8schedule10transcript11Transcripts5* .text._ZN7phonond4work8schedule5c*
.text._ZN7phonond5agent5* .text._ZN7phonond5agent7p* .text._ZN7phonond5agent8adapters6claude4wire7c* .text._ZN7phonond5agent8adapters6claude7o* .text._ZN7phonond5agent8v*
.text._ZN7phonond5agent9discovery1* .text._ZN7phonond5agent9discovery5Entry6* .text._ZN7phonond5agent9discovery6Agents3* .text._ZN7phonond5agent9discovery6Agents4l*
.text._ZN7phonond5agent9discovery6Agents5* .text._ZN7phonond5agent9discovery6Agents9c* .text._ZN7phonond5store10* .text._ZN7phonond5store4f* .text._ZN7phonond5store4la*
.text._ZN7phonond5store5Store1* .text._ZN7phonond5store5plans48_$LT$impl$u20$phonond..store..connection..Db$GT$1* .text._ZN7phonond5store5plans9* .text._ZN7phonond5store6sc*
.text._ZN7phonond5store6w* .text._ZN7phonond5store7t* .text._ZN7phonond5store8projects48_$LT$impl$u20$phonond..store..connection..Db$GT$14*
.text._ZN7phonond5store8projects48_$LT$impl$u20$phonond..store..connection..Db$GT$7* .text._ZN7phonond5store8projects48_$LT$impl$u20$phonond..store..connection..T*
.text._ZN7phonond5store9directory1* .text._ZN7phonond5store9directory4* .text._ZN7phonond5store9schedules48_$LT$impl$u20$phonond..store..connection..Db$GT$9n* .text._ZN7phonond6config1*
.text._ZN7phonond6config4load4* .text._ZN7phonond6config5* .text._ZN7phonond6config6C* .text._ZN7phonond6config6policy10back_doors1*
.text._ZN7phonond6config6policy10back_doors49_$LT$impl$u20$phonond..config..policy..Policy$GT$11* .text._ZN7phonond6config6policy10back_doors49_$LT$impl$u20$phonond..config..policy..Policy$GT$17*
.text._ZN7phonond6config6policy10back_doors49_$LT$impl$u20$phonond..config..policy..Policy$GT$2* .text._ZN7phonond6config6policy12*
.text._ZN7phonond6config6policy5paths49_$LT$impl$u20$phonond..config..policy..Policy$GT$10* .text._ZN7phonond6config6policy5paths49_$LT$impl$u20$phonond..config..policy..Policy$GT$13*
.text._ZN7phonond6config6policy5paths49_$LT$impl$u20$phonond..config..policy..Policy$GT$18* .text._ZN7phonond6config6policy5paths7r* .text._ZN7phonond6config6policy5paths9*
.text._ZN7phonond6config6policy6* .text._ZN7phonond6config6server11* .text._ZN7phonond6config6server12* .text._ZN7phonond6config6values1_91* .text._ZN7phonond6config6values8*
.text._ZN7phonond6daemon3* .text._ZN7phonond6daemon6Daemon5* .text._ZN7phonond6t* .text._ZN7phonond7session5files54_$LT$impl$u20$phonond..session..services..Services$GT$19*
.text._ZN7phonond7session8Sessions7recover28_$u7b$$u7b$closure$u7d$$u7d$17h* .text._ZN7phonond7session8Sessions7ru* .text._ZN7phonond7session8s* .text._ZN7phonond8protocol3fit3*
.text._ZN7phonond8protocol3fit6p* .text._ZN7phonond8protocol3ids10* .text._ZN7phonond8protocol4hook1_90* .text._ZN7phonond8protocol4time4Time9* .text._ZN7phonond8protocol4w*
.text._ZN7phonond8protocol6params1* .text._ZN7phonond8protocol6params8* .text._ZN7phonond8protocol7project1_92* .text._ZN7phonond8protocol9discovery1*
.text._ZN7phonond9workspace3git7command3Git4f* .text._ZN7phonond9workspace6l* .text._ZN7phonond9workspace7project5* .text._ZN7phonond9workspace7project7v*
.text._ZN7phonond9workspace7project8registry47_$LT$impl$u20$phonond..workspace..Workspace$GT$1* .text._ZN7phonond9workspace7project9a* .text._ZN7phonond9workspace9Workspace4* .text._ZN7so*
.text._ZN7sysinfo4unix5linux5* .text._ZN7sysinfo4unix5linux6* .text._ZN7sysinfo4unix5linux7* .text._ZN7sysinfo6common6system6System27refresh_processes_specifics17h*
.text._ZN7sysinfo6common6system6System3* .text._ZN7sysinfo6common6system6System7* .text._ZN7t* .text._ZN80_$LT$core..opt* .text._ZN80_$LT$s* .text._ZN80_$LT$tr* .text._ZN81_$LT$st*
.text._ZN81_$LT$tok* .text._ZN82_$LT$tokio..s* .text._ZN83_$LT$c* .text._ZN84_$LT$phonond..agent..adapters..claude..Claude$u20$as$u20$phonond..agent..Runtime$GT$5* .text._ZN84_$LT$phonond..p*
.text._ZN84_$LT$sec* .text._ZN85_$LT$a* .text._ZN85_$LT$tok* .text._ZN86_$LT$a* .text._ZN86_$LT$c* .text._ZN86_$LT$s* .text._ZN86_$LT$tokio..s* .text._ZN86_$LT$tu* .text._ZN87_$LT$t*
.text._ZN88_$LT$tok* .text._ZN88_$LT$tr* .text._ZN89_$LT$phonond..store..columns..W* .text._ZN89_$LT$serde_j*
.text._ZN89_$LT$serde_path_to_error..de..MapAccess$LT$X$GT$$u20$as$u20$serde_core..de..MapAccess$GT$15* .text._ZN89_$LT$t* .text._ZN8c* .text._ZN8e* .text._ZN8f* .text._ZN8httparse1*
.text._ZN8httparse2* .text._ZN8httparse4simd4avx22* .text._ZN8httparse8* .text._ZN8r* .text._ZN8smallvec10i* .text._ZN8tempfile4* .text._ZN90_$LT$by* .text._ZN90_$LT$c* .text._ZN90_$LT$n*
.text._ZN90_$LT$s* .text._ZN91_$LT$tr* .text._ZN92_$LT$b* .text._ZN92_$LT$t* .text._ZN93_$LT$c* .text._ZN94_$LT$axum..m* .text._ZN94_$LT$p* .text._ZN94_$LT$st*
.text._ZN94_$LT$tokio..runtime..scheduler..i* .text._ZN94_$LT$tokio_u* .text._ZN95_$LT$a* .text._ZN95_$LT$tracing_s*
.text._ZN96_$LT$alloc..collections..btree..map..BTreeMap$LT$K$C$V$C$A$GT$$u20$as$u20$core..clone..Clone$GT$5clone17h* .text._ZN96_$LT$f* .text._ZN96_$LT$tokio.* .text._ZN97_$LT$a*
.text._ZN97_$LT$clap_b* .text._ZN97_$LT$serde_p* .text._ZN97_$LT$toml..de..deserializer..v*
.text._ZN98_$LT$$RF$mut$u20$serde_json..de..Deserializer$LT$R$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15* .text._ZN98_$LT$j* .text._ZN98_$LT$pr* .text._ZN99_$LT$al* .text._ZN99_$LT$cl*
.text._ZN99_$LT$f* .text._ZN9getrandom3* .text._ZN9getrandom8backends27linux_android_with_fallback4* .text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6i*
.text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$6ret* .text._ZN9hashbrown3map28HashMap$LT$K$C$V$C$S$C$A$GT$7* .text._ZN9hashbrown3raw1* .text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$13*
.text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14r* .text._ZN9ra* .text.__floatt* .text.addM* .text.addO* .text.agginfoF* .text.all* .text.analyzeA* .text.ap* .text.autoIncB* .text.b*
.text.c* .text.data* .text.db* .text.decodeF* .text.def* .text.del* .text.disab* .text.dropCe* .text.du* .text.en* .text.es* .text.exprA* .text.exprCompa* .text.exprD* .text.exprI*
.text.exprListD* .text.exprMightBeIndexed .text.exprNodeC* .text.exprNodeIsConstant .text.exprR* .text.exprSelectU* .text.fill* .text.fin* .text.fix* .text.fkL* .text.fkP* .text.freeI*
.text.freeP4* .text.freeS* .text.gen* .text.get* .text.grow* .text.hei* .text.indexI* .text.inse* .text.int* .text.inva* .text.isA* .text.isDu* .text.ke* .text.lengthF* .text.lik*
.text.ma* .text.memj* .text.mi* .text.mo* .text.mult* .text.ne* .text.nolockCl* .text.openD* .text.p* .text.que* .text.readD* .text.reb* .text.recomputeColumnsN* .text.rel*
.text.renameRel* .text.res* .text.returnSingleI* .text.ring_core_0_17_14__O* .text.ring_core_0_17_14__sha256_block_data_order_a* .text.rob* .text.s* .text.te* .text.tok* .text.triggerS*
.text.u* .text.va* .text.vdbeCh* .text.vdbeClo* .text.vdbeCompareMemString .text.vdbeFr* .text.vdbeMem* .text.vdbeRecordCompareS* .text.vdbeSorterJ* .text.vdbeU* .text.veri* .text.vf*
.text.vi* .text.vt* .text.w* .text.yy_r* .text.zeroP*
.text.unlikely.*
) }
.text.in_a_turn : { *(
.text._RNvMNtNtCsgEmfK2I1SDS_4core4char7methodsc16* .text._RNvMNtNtNtNtCsjrHSEGnQ3l9_3std3sys4* .text._RNvMs2_NtCsjrHSEGnQ3l9_3std2fsNtB5_4File8* .text._RNvMs2_NtNtCsgEmfK2I1SDS_4core3f*
.text._RNvMs4_NtNtCsg* .text._RNvMs6_NtNtCsgEmfK2I1SDS_4core3fmt8buildersNtB5_8DebugMap6* .text._RNvMsu* .text._RNvNtNtCsgEmfK2I1SDS_4core7* .text._RNvNtNtNtNtCsjrHSEGnQ3l9_3std3sys2f*
.text._RNvXs0_NtNtCsgEmfK2I1SDS_4core3s* .text._RNvXsC* .text._RNvXsP_NtC* .text._RNvXse_NtNtN* .text._RNvXst_NtN* .text._RNvXsu_NtN*
.text._RNvXsv_NtNtCsgEmfK2I1SDS_4core3str7patternNtB5_11StrSearcherNtB5_8Searcher1* .text._ZN100_$LT$core..iter..adapters..take..Take$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4*
.text._ZN102_$LT$p* .text._ZN104_$LT$core..iter..adapters..cloned..Cloned$LT$I$GT$$u20$as$u20$core..iter..traits..iterator..Iterator$GT$4* .text._ZN104_$LT$core..iter..s*
.text._ZN104_$LT$phonond..l* .text._ZN106_$LT$serde..private..de..content..ContentDeserializer$LT$E$GT$$u20$as$u20$serde_core..de..Deserializer$GT$15deserialize_a* .text._ZN10serde_core2de5impls61*
.text._ZN10serde_core2de5impls8* .text._ZN10serde_core3ser1* .text._ZN10serde_json2de21Deserializer$LT$R$GT$14f* .text._ZN10serde_json2de21Deserializer$LT$R$GT$18d* .text._ZN10serde_json4read12*
.text._ZN10serde_json5value4from8* .text._ZN11parking_lot9* .text._ZN12futures_util6stream17futures_unordered1* .text._ZN16pa*
.text._ZN191_$LT$phonond..protocol..stream.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..stream..Body$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_s*
.text._ZN195_$LT$phonond..protocol..session.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..session..Status$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9*
.text._ZN198_$LT$phonond..protocol..session.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..session..Verbosity$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9*
.text._ZN199_$LT$phonond..protocol..session.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..session..ContextUse$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$9*
.text._ZN19serde_path_to_error2de1* .text._ZN19serde_path_to_error2de94_$LT$impl$u20$serde_core..de..Visitor$u20$for$u20$serde_path_to_error..wrap..Wrap$LT$X$GT$$GT$10visit_e*
.text._ZN201_$LT$phonond..protocol..session.._..$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..session..AgentOptions$GT$..deserialize..__FieldVisitor$u20$as$u20$serde_core..de..Visitor$GT$1*
.text._ZN220_$LT$phonond..agent..adapters..c* .text._ZN222_$LT$phonond..agent..adapters..cl* .text._ZN226* .text._ZN38* .text._ZN3std1* .text._ZN45_$LT$T* .text._ZN45_$LT$f*
.text._ZN4core3ptr101drop_in_place$LT$alloc..c* .text._ZN4core3ptr106drop_in_place$LT$$* .text._ZN4core3ptr107drop_in_place$LT$alloc..v* .text._ZN4core3ptr107drop_in_place$LT$t*
.text._ZN4core3ptr109drop_in_place$LT$alloc..vec..i* .text._ZN4core3ptr109drop_in_place$LT$phonond..s* .text._ZN4core3ptr110drop_in_place$LT$core..option..Option$LT$p*
.text._ZN4core3ptr111drop_in_place$LT$core..r* .text._ZN4core3ptr111drop_in_place$LT$phonond..s* .text._ZN4core3ptr114drop_in_place$LT$phonond..agent..d*
.text._ZN4core3ptr131drop_in_place$LT$alloc..c* .text._ZN4core3ptr131drop_in_place$LT$phonond..a* .text._ZN4core3ptr132drop_in_place$LT$a*
.text._ZN4core3ptr134drop_in_place$LT$phonond..workspace..p* .text._ZN4core3ptr134drop_in_place$LT$phonond..workspace..s* .text._ZN4core3ptr134drop_in_place$LT$t* .text._ZN4core3ptr1357*
.text._ZN4core3ptr135drop_in_place$LT$a* .text._ZN4core3ptr138drop_in_place$LT$a* .text._ZN4core3ptr138drop_in_place$LT$phonond..session..a*
.text._ZN4core3ptr139drop_in_place$LT$phonond..session..actor..r* .text._ZN4core3ptr139drop_in_place$LT$phonond..workspace..p* .text._ZN4core3ptr140* .text._ZN4core3ptr141drop_in_place$LT$$*
.text._ZN4core3ptr141drop_in_place$LT$p* .text._ZN4core3ptr142drop_in_place$LT$alloc..collections..btree..map..BTreeMap$LT$alloc..string..String$C$p*
.text._ZN4core3ptr142drop_in_place$LT$phonond..session..a* .text._ZN4core3ptr142drop_in_place$LT$phonond..w* .text._ZN4core3ptr143drop_in_place$LT$phonond..a*
.text._ZN4core3ptr143drop_in_place$LT$phonond..session..actor..e* .text._ZN4core3ptr145drop_in_place$LT$alloc..v* .text._ZN4core3ptr145drop_in_place$LT$phonond..s*
.text._ZN4core3ptr146drop_in_place$LT$a* .text._ZN4core3ptr146drop_in_place$LT$core..option..Option$LT$core..r* .text._ZN4core3ptr146drop_in_place$LT$tokio..time..timeout..Timeout$LT$p*
.text._ZN4core3ptr147drop_in_place$LT$$LT$phonond..agent..p* .text._ZN4core3ptr147drop_in_place$LT$a* .text._ZN4core3ptr149* .text._ZN4core3ptr151drop_in_place$LT$a*
.text._ZN4core3ptr152drop_in_place$LT$$* .text._ZN4core3ptr152drop_in_place$LT$tokio..t* .text._ZN4core3ptr154drop_in_place$LT$a* .text._ZN4core3ptr154drop_in_place$LT$f*
.text._ZN4core3ptr157drop_in_place$LT$a* .text._ZN4core3ptr158drop_in_place$LT$tokio..sync..oneshot..Sender$LT$core..result..Result$LT$phonond..s*
.text._ZN4core3ptr159drop_in_place$LT$tokio..sync..oneshot..Sender$LT$core..result..Result$LT$phonond..protocol..s*
.text._ZN4core3ptr160drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$phonond..s* .text._ZN4core3ptr161drop_in_place$LT$core..p*
.text._ZN4core3ptr161drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$phonond..protocol..s*
.text._ZN4core3ptr170drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$c* .text._ZN4core3ptr176drop_in_place$LT$tokio..sync..oneshot..R*
.text._ZN4core3ptr180drop_in_place$LT$tokio..sync..oneshot..Sender$LT$core..result..Result$LT$a*
.text._ZN4core3ptr182drop_in_place$LT$tokio..sync..oneshot..Receiver$LT$core..result..Result$LT$alloc..vec..Vec$LT$phonond..s* .text._ZN4core3ptr185drop_in_place$LT$tokio..sync..oneshot..R*
.text._ZN4core3ptr186drop_in_place$LT$tokio..sync..oneshot..S* .text._ZN4core3ptr187drop_in_place$LT$phonond..s* .text._ZN4core3ptr188drop_in_place$LT$tokio..s*
.text._ZN4core3ptr229drop_in_place$LT$tokio..sync..oneshot..S* .text._ZN4core3ptr231* .text._ZN4core3ptr236drop_in_place$LT$p* .text._ZN4core3ptr236drop_in_place$LT$tokio_*
.text._ZN4core3ptr237drop_in_place$LT$$* .text._ZN4core3ptr238* .text._ZN4core3ptr244drop_in_place$LT$phonond..st* .text._ZN4core3ptr248drop_in_place$LT$phonond..store..writer..W*
.text._ZN4core3ptr249drop_in_place$LT$t* .text._ZN4core3ptr256drop_in_place$LT$tokio..runtime..task..core..Stage$LT$tokio..runtime..blocking..task..BlockingTask$LT$phonond..workspace..p*
.text._ZN4core3ptr269drop_in_place$LT$$* .text._ZN4core3ptr273drop_in_place$LT$phonond..w* .text._ZN4core3ptr276drop_in_place$LT$core..iter..adapters..c* .text._ZN4core3ptr277*
.text._ZN4core3ptr287drop_in_place$LT$phonond..store..w* .text._ZN4core3ptr291drop_in_place$LT$phonond..a* .text._ZN4core3ptr299*
.text._ZN4core3ptr300drop_in_place$LT$phonond..store..Store..read$LT$alloc..vec..Vec$LT$phonond..store..s* .text._ZN4core3ptr314drop_in_place$LT$t* .text._ZN4core3ptr318*
.text._ZN4core3ptr323drop_in_place$LT$p* .text._ZN4core3ptr330drop_in_place$LT$$* .text._ZN4core3ptr333drop_in_place$LT$phonond..store..writer..W* .text._ZN4core3ptr357drop_in_place$LT$tokio..s*
.text._ZN4core3ptr359drop_in_place$LT$t* .text._ZN4core3ptr395* .text._ZN4core3ptr418* .text._ZN4core3ptr429* .text._ZN4core3ptr470drop_in_place$LT$f* .text._ZN4core3ptr491*
.text._ZN4core3ptr49drop_in_place$LT$j* .text._ZN4core3ptr49drop_in_place$LT$phonond..s* .text._ZN4core3ptr49drop_in_place$LT$t* .text._ZN4core3ptr50drop_in_place$LT$p*
.text._ZN4core3ptr51drop_in_place$LT$j* .text._ZN4core3ptr51drop_in_place$LT$phonond..se* .text._ZN4core3ptr52drop_in_place$LT$phonond..protocol..st*
.text._ZN4core3ptr52drop_in_place$LT$phonond..st* .text._ZN4core3ptr53drop_in_place$LT$phonond..s* .text._ZN4core3ptr54drop_in_place$LT$phonond..protocol..o*
.text._ZN4core3ptr54drop_in_place$LT$phonond..s* .text._ZN4core3ptr55drop_in_place$LT$phonond..protocol..s* .text._ZN4core3ptr55drop_in_place$LT$phonond..store..t*
.text._ZN4core3ptr57drop_in_place$LT$phonond..a* .text._ZN4core3ptr57drop_in_place$LT$phonond..workspace..p* .text._ZN4core3ptr58drop_in_place$LT$phonond..protocol..owner..R*
.text._ZN4core3ptr58drop_in_place$LT$s* .text._ZN4core3ptr59drop_in_place$LT$phonond..protocol..session..D* .text._ZN4core3ptr60drop_in_place$LT$phonond..st*
.text._ZN4core3ptr61drop_in_place$LT$$u5b$phonond..s* .text._ZN4core3ptr61drop_in_place$LT$phonond..p* .text._ZN4core3ptr63drop_in_place$LT$phonond..session..actor..c*
.text._ZN4core3ptr64drop_in_place$LT$phonond..s* .text._ZN4core3ptr67drop_in_place$LT$c* .text._ZN4core3ptr68drop_in_place$LT$phonond..agent..adapters..cl*
.text._ZN4core3ptr71drop_in_place$LT$phonond..agent..adapters..c* .text._ZN4core3ptr72drop_in_place$LT$alloc..vec..Vec$LT$phonond..s*
.text._ZN4core3ptr73drop_in_place$LT$alloc..vec..Vec$LT$phonond..s* .text._ZN4core3ptr74drop_in_place$LT$alloc..vec..d*
.text._ZN4core3ptr75drop_in_place$LT$phonond..agent..adapters..claude..driver..C* .text._ZN4core3ptr77drop_in_place$LT$a* .text._ZN4core3ptr78drop_in_place$LT$core..option..Option$LT$phonond..l*
.text._ZN4core3ptr79drop_in_place$LT$$u5b$$* .text._ZN4core3ptr79drop_in_place$LT$a* .text._ZN4core3ptr80drop_in_place$LT$a*
.text._ZN4core3ptr81drop_in_place$LT$alloc..vec..Vec$LT$phonond..agent..conversation..C* .text._ZN4core3ptr81drop_in_place$LT$phonond..t*
.text._ZN4core3ptr82drop_in_place$LT$alloc..vec..Vec$LT$phonond..protocol..i* .text._ZN4core3ptr82drop_in_place$LT$phonond..s*
.text._ZN4core3ptr83drop_in_place$LT$alloc..vec..Vec$LT$phonond..protocol..c* .text._ZN4core3ptr83drop_in_place$LT$phonond..s*
.text._ZN4core3ptr84drop_in_place$LT$alloc..vec..Vec$LT$phonond..protocol..o* .text._ZN4core3ptr84drop_in_place$LT$phonond..s* .text._ZN4core3ptr85drop_in_place$LT$phonond..s*
.text._ZN4core3ptr87drop_in_place$LT$c* .text._ZN4core3ptr87drop_in_place$LT$phonond..app..dispatch..s* .text._ZN4core3ptr89drop_in_place$LT$phonond..a*
.text._ZN4core3ptr89drop_in_place$LT$phonond..session..handle..Session..s* .text._ZN4core3ptr91drop_in_place$LT$phonond..s*
.text._ZN4core3ptr93drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$phonond..p* .text._ZN4core3ptr94drop_in_place$LT$alloc..vec..Vec$LT$p*
.text._ZN4core3ptr94drop_in_place$LT$core..option..Option$LT$phonond..a* .text._ZN4core3ptr95drop_in_place$LT$alloc..vec..into_iter..IntoIter$LT$phonond..a*
.text._ZN4core3ptr96drop_in_place$LT$core..option..Option$LT$phonond..se* .text._ZN4core3ptr97drop_in_place$LT$alloc..c* .text._ZN4core3str21_$LT$impl$u20$str$GT$5r* .text._ZN4core3str7*
.text._ZN4core4iter8adapters6filter15* .text._ZN4core5slice4sort6shared5* .text._ZN4core5slice4sort6shared9smallsort12* .text._ZN4core5slice4sort6shared9smallsort19* .text._ZN4core5slice4sort6st*
.text._ZN4core6option15Option$LT$T$GT$3* .text._ZN4jiff2* .text._ZN4jiff4util2fs23last_modified_from_f* .text._ZN4ra* .text._ZN4u* .text._ZN4z*
.text._ZN55_$LT$str$u20$as$u20$serde_json..value..index..Index$GT$15* .text._ZN5alloc11collections5btree3map5entry3* .text._ZN5alloc11collections5btree4node125*
.text._ZN5alloc11collections5btree6* .text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$6i* .text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$7*
.text._ZN5alloc11collections9vec_deque21VecDeque$LT$T$C$A$GT$9* .text._ZN5alloc2* .text._ZN5alloc3vec9* .text._ZN5serde7private2de7content24M* .text._ZN62_$LT$jiff..c* .text._ZN64_$LT$tu*
.text._ZN66_$LT$$* .text._ZN68_$LT$phonond..s* .text._ZN6memchr4arch6x86_644avx26memchr3T* .text._ZN70_$LT$phonond..l* .text._ZN71_$LT$p* .text._ZN73_$LT$phonond..protocol..u*
.text._ZN77_$LT$phonond..sy* .text._ZN79_$LT$phonond..p* .text._ZN7phonond3sys3rpc7u* .text._ZN7phonond3sys5zones5l* .text._ZN7phonond3sys7b* .text._ZN7phonond3sys7process1*
.text._ZN7phonond3sys7process8launcher1* .text._ZN7phonond3sys7process8launcher8Launcher5* .text._ZN7phonond5agent12conversation7* .text._ZN7phonond5agent6driven1*
.text._ZN7phonond5agent6driven5* .text._ZN7phonond5agent8adapters5slash8* .text._ZN7phonond5agent8adapters5usage6* .text._ZN7phonond5agent8adapters6claude12*
.text._ZN7phonond5agent8adapters6claude4wire10* .text._ZN7phonond5agent8adapters6claude4wire4* .text._ZN7phonond5agent8adapters6claude4wire5* .text._ZN7phonond5agent8adapters6claude4wire6*
.text._ZN7phonond5agent8adapters6claude4wire7Content6* .text._ZN7phonond5agent8adapters6claude4wire7Message7a* .text._ZN7phonond5agent8adapters6claude6*
.text._ZN7phonond5agent8adapters6claude8commands6L* .text._ZN7phonond5agent8adapters6claude8commands6Places5judge17h* .text._ZN7phonond5agent9discovery5A*
.text._ZN7phonond5agent9discovery6Agents4* .text._ZN7phonond5store13c* .text._ZN7phonond5store4logs48_$LT$impl$u20$phonond..store..connection..Tx$GT$10c*
.text._ZN7phonond5store4logs48_$LT$impl$u20$phonond..store..connection..Tx$GT$13* .text._ZN7phonond5store4logs48_$LT$impl$u20$phonond..store..connection..Tx$GT$6* .text._ZN7phonond5store5turns11*
.text._ZN7phonond5store5turns48_$LT$impl$u20$phonond..store..connection..Db$GT$12* .text._ZN7phonond5store5turns48_$LT$impl$u20$phonond..store..connection..T* .text._ZN7phonond5store6o*
.text._ZN7phonond5store6skills48_$LT$impl$u20$phonond..store..connection..Db$GT$12* .text._ZN7phonond5store7columns9* .text._ZN7phonond5store7r* .text._ZN7phonond5store8s*
.text._ZN7phonond5store9variables48_$LT$impl$u20$phonond..store..connection..Db$GT$9* .text._ZN7phonond7session13conversations44_$LT$impl$u20$phonond..session..Sessions$GT$8*
.text._ZN7phonond7session13conversations51_$LT$impl$u20$phonond..session..handle..Session$GT$14* .text._ZN7phonond7session4live4* .text._ZN7phonond7session5actor1*
.text._ZN7phonond7session5actor4asks4Asks4n* .text._ZN7phonond7session5actor4asks4Asks5* .text._ZN7phonond7session5actor4l* .text._ZN7phonond7session5actor6* .text._ZN7phonond7session5actor7*
.text._ZN7phonond7session5actor8* .text._ZN7phonond7session5actor9deadlines4* .text._ZN7phonond7session5files51*
.text._ZN7phonond7session5files54_$LT$impl$u20$phonond..session..services..Services$GT$12* .text._ZN7phonond7session5turns1_86* .text._ZN7phonond7session5turns1_88*
.text._ZN7phonond7session5turns5Turns5* .text._ZN7phonond7session5turns5Turns6f* .text._ZN7phonond7session5turns5Turns9ho* .text._ZN7phonond7session5turns6Ending6*
.text._ZN7phonond7session5usage5* .text._ZN7phonond7session5usage9* .text._ZN7phonond7session6handle7Session4s* .text._ZN7phonond7session6handle7Session4v*
.text._ZN7phonond7session6handle7Session8* .text._ZN7phonond7session6o* .text._ZN7phonond7session6q* .text._ZN7phonond7session7h* .text._ZN7phonond7session7j* .text._ZN7phonond7session7p*
.text._ZN7phonond7session8Sessions3* .text._ZN7phonond7session8Sessions4* .text._ZN7phonond7session8Sessions6* .text._ZN7phonond7session8Sessions7g* .text._ZN7phonond8protocol3fit1*
.text._ZN7phonond8protocol3fit6s* .text._ZN7phonond8protocol3fit8* .text._ZN7phonond8protocol3ids9* .text._ZN7phonond8protocol4t* .text._ZN7phonond8protocol5error4*
.text._ZN7phonond8protocol5input1_95* .text._ZN7phonond8protocol5usage1_88_$LT$impl$u20$serde_core..ser..Serialize$u20$for$u20$phonond..protocol..usage..U* .text._ZN7phonond8protocol6params5*
.text._ZN7phonond8protocol6stream1_94* .text._ZN7phonond8protocol7session1_95*
.text._ZN7phonond8protocol7session1_96_$LT$impl$u20$serde_core..de..Deserialize$u20$for$u20$phonond..protocol..session..C* .text._ZN7phonond8protocol7session1_97*
.text._ZN7phonond8protocol7session1_98* .text._ZN7phonond8protocol7session9* .text._ZN7phonond9workspace7project47_$LT$impl$u20$phonond..workspace..Workspace$GT$12*
.text._ZN7phonond9workspace7project47_$LT$impl$u20$phonond..workspace..Workspace$GT$7* .text._ZN7phonond9workspace7sandbox4*
.text._ZN7phonond9workspace9variables47_$LT$impl$u20$phonond..workspace..Workspace$GT$13* .text._ZN7phonond9workspace9variables5Vault2* .text._ZN82_$LT$j* .text._ZN82_$LT$serde_j*
.text._ZN84_$LT$phonond..agent..adapters..claude..Claude$u20$as$u20$phonond..agent..Runtime$GT$6*
.text._ZN87_$LT$serde..private..de..content..ContentVisitor$u20$as$u20$serde_core..de..Visitor$GT$9visit_st*
.text._ZN88_$LT$serde..private..de..FlatMapAccess$LT$E$GT$$u20$as$u20$serde_core..de..MapAccess$GT$13* .text._ZN89_$LT$phonond..s*
.text._ZN91_$LT$serde_json..ser..Compound$LT$W$C$F$GT$$u20$as$u20$serde_core..ser..SerializeStruct$GT$1* .text._ZN92_$LT$serde_* .text._ZN93_$LT$a* .text._ZN93_$LT$rusq*
.text._ZN94_$LT$alloc..collections..v* .text._ZN96_$LT$al* .text._ZN97_$LT$f* .text._ZN99_$LT$core..s* .text._ZN9hashbrown3raw21RawTable$LT$T$C$A$GT$14* .text._ZN9jiff_core2tz4*
.text._ZN9jiff_core2tz5posix6* .text._ZN9jiff_core2tz5posix8TimeZone12* .text._ZN9jiff_core2tz5posix8TimeZone15* .text._ZN9jiff_core2tz5posix8TimeZone9* .text.auto* .text.exi* .text.exprC*
.text.exprM* .text.exprNodeIsD* .text.exprT* .text.fkS* .text.freeP* .text.im* .text.in* .text.round .text.trig* .text.vdbeRec* .text.vdbeSorterSo*
) }
} INSERT BEFORE .text;
