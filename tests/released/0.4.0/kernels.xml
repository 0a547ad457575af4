<?xml version="1.0"?>
<net name="onnx_Frontend_IR" version="11">
	<layers>
		<layer id="0" name="tensors_0" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_0">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="tensors_1" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_1">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="tensors_2" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_2">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="tensors_3" type="Parameter" version="opset1">
			<data shape="?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_3">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="tensors_4" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_4">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="tensors_5" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_5">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="6" name="tensors_6" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_6">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="tensors_7" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_7">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="8" name="tensors_8" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_8">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="tensors_9" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_9">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="tensors_10" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_10">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="11" name="tensors_11" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_11">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="tensors_12" type="Parameter" version="opset1">
			<data shape="?,4,2,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_12">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="13" name="tensors_13" type="Parameter" version="opset1">
			<data shape="?,4,3,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_13">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="14" name="tensors_14" type="Parameter" version="opset1">
			<data shape="?,8,2,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_14">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="tensors_15" type="Parameter" version="opset1">
			<data shape="6,2,2,1" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_15">
					<dim>6</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="16" name="tensors_16" type="Parameter" version="opset1">
			<data shape="6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_16">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="17" name="tensors_17" type="Parameter" version="opset1">
			<data shape="?,4,2,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_17">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="18" name="tensors_18" type="Parameter" version="opset1">
			<data shape="?,4,3,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_18">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="19" name="tensors_19" type="Parameter" version="opset1">
			<data shape="?,8,2,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_19">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="20" name="tensors_20" type="Parameter" version="opset1">
			<data shape="6,2,2,1" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_20">
					<dim>6</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="21" name="tensors_21" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_21">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="22" name="tensors_22" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_22">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="23" name="tensors_23" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_23">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="24" name="tensors_24" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_24">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="25" name="tensors_25" type="Parameter" version="opset1">
			<data shape="?,?" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_25">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="26" name="tensors_26" type="Parameter" version="opset1">
			<data shape="?,?" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_26">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="27" name="tensors_27" type="Parameter" version="opset1">
			<data shape="?,4,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_27">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="28" name="tensors_28" type="Parameter" version="opset1">
			<data shape="?,?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_28">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="29" name="tensors_29" type="Parameter" version="opset1">
			<data shape="?,14,2,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_29">
					<dim>-1</dim>
					<dim>14</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="30" name="tensors_30" type="Parameter" version="opset1">
			<data shape="?,?,2,2,3,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_30">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="31" name="tensors_31" type="Parameter" version="opset1">
			<data shape="?,?,2,2,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_31">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="32" name="tensors_32" type="Parameter" version="opset1">
			<data shape="?,?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="33" name="tensors_33" type="Parameter" version="opset1">
			<data shape="?,8,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_33">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="34" name="tensors_34" type="Parameter" version="opset1">
			<data shape="?,?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_34">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="35" name="tensors_35" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_35">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="36" name="tensors_36" type="Parameter" version="opset1">
			<data shape="?,?" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_36">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="37" name="tensors_37" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_37">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="38" name="tensors_38" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_38">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="39" name="tensors_39" type="Parameter" version="opset1">
			<data shape="?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_39">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="40" name="tensors_40" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_40">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="41" name="tensors_41" type="Parameter" version="opset1">
			<data shape="?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_41">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="42" name="tensors_42" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_42">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="43" name="tensors_43" type="Parameter" version="opset1">
			<data shape="?,?" element_type="u8" />
			<output>
				<port id="0" precision="U8" names="tensors_43">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="44" name="tensors_44" type="Parameter" version="opset1">
			<data shape="?,5" element_type="i8" />
			<output>
				<port id="0" precision="I8" names="tensors_44">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="45" name="tensors_45" type="Parameter" version="opset1">
			<data shape="?,?,6" element_type="u8" />
			<output>
				<port id="0" precision="U8" names="tensors_45">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="46" name="tensors_46" type="Parameter" version="opset1">
			<data shape="5,6" element_type="i8" />
			<output>
				<port id="0" precision="I8" names="tensors_46">
					<dim>5</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="47" name="tensors_47" type="Parameter" version="opset1">
			<data shape="5" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_47">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="48" name="tensors_48" type="Parameter" version="opset1">
			<data shape="?,4,5,?" element_type="u8" />
			<output>
				<port id="0" precision="U8" names="tensors_48">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="49" name="tensors_49" type="Parameter" version="opset1">
			<data shape="6,2,3,2" element_type="i8" />
			<output>
				<port id="0" precision="I8" names="tensors_49">
					<dim>6</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="50" name="tensors_50" type="Parameter" version="opset1">
			<data shape="6" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_50">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="51" name="tensors_51" type="Parameter" version="opset1">
			<data shape="?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_51">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="52" name="tensors_52" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_52">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="53" name="tensors_53" type="Parameter" version="opset1">
			<data shape="?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_53">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="54" name="tensors_54" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_54">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="55" name="tensors_55" type="Parameter" version="opset1">
			<data shape="?" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_55">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="56" name="tensors_56" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_56">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="57" name="tensors_57" type="Parameter" version="opset1">
			<data shape="?,2,7" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_57">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="58" name="tensors_58" type="Parameter" version="opset1">
			<data shape="?,?,7" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_58">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="59" name="tensors_59" type="Parameter" version="opset1">
			<data shape="?,?,7" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_59">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="60" name="tensors_60" type="Parameter" version="opset1">
			<data shape="?,?,7" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_60">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="61" name="tensors_61" type="Parameter" version="opset1">
			<data shape="?,2,7" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_61">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="62" name="tensors_62" type="Parameter" version="opset1">
			<data shape="?,3,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_62">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="63" name="tensors_63" type="Parameter" version="opset1">
			<data shape="?,3,?,12" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_63">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>12</dim>
				</port>
			</output>
		</layer>
		<layer id="64" name="tensors_64" type="Parameter" version="opset1">
			<data shape="?,3,?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_64">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="65" name="tensors_65" type="Parameter" version="opset1">
			<data shape="?,3,3,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_65">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="66" name="tensors_66" type="Parameter" version="opset1">
			<data shape="?,2,?,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_66">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="67" name="tensors_67" type="Parameter" version="opset1">
			<data shape="?,3,3,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_67">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="68" name="tensors_68" type="Parameter" version="opset1">
			<data shape="?,2,?,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_68">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="69" name="tensors_69" type="Parameter" version="opset1">
			<data shape="?,3,4,3,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_69">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="70" name="tensors_70" type="Parameter" version="opset1">
			<data shape="?,2,2,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_70">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="71" name="tensors_71" type="Parameter" version="opset1">
			<data shape="?,8,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_71">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="72" name="tensors_72" type="Parameter" version="opset1">
			<data shape="?,?" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_72">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="73" name="tensors_73" type="Parameter" version="opset1">
			<data shape="?,?,3,5" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_73">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="74" name="tensors_74" type="Parameter" version="opset1">
			<data shape="?,2,3,5" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_74">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="75" name="tensors_75" type="Parameter" version="opset1">
			<data shape="?,?,3,5" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_75">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="76" name="tensors_76" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_76">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="77" name="tensors_77" type="Parameter" version="opset1">
			<data shape="?,3,5" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_77">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="78" name="tensors_78" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_78">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="79" name="tensors_79" type="Parameter" version="opset1">
			<data shape="?,14,2,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_79">
					<dim>-1</dim>
					<dim>14</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="80" name="tensors_80" type="Parameter" version="opset1">
			<data shape="?,?,2,2,2,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_80">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="81" name="tensors_81" type="Parameter" version="opset1">
			<data shape="?,?,2,2,2" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_81">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="82" name="tensors_82" type="Parameter" version="opset1">
			<data shape="2,2" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_82">
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="83" name="tensors_83" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_83">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="84" name="tensors_84" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_84">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="85" name="tensors_85" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_85">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="86" name="tensors_86" type="Parameter" version="opset1">
			<data shape="?,?" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_86">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="87" name="tensors_87" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_87">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="88" name="tensors_88" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_88">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="89" name="tensors_89" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_89">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="90" name="tensors_90" type="Parameter" version="opset1">
			<data shape="?,?,3" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_90">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="91" name="tensors_91" type="Parameter" version="opset1">
			<data shape="?,?" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_91">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="92" name="tensors_92" type="Parameter" version="opset1">
			<data shape="?,?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_92">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="93" name="tensors_93" type="Parameter" version="opset1">
			<data shape="?,?,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_93">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="94" name="tensors_94" type="Parameter" version="opset1">
			<data shape="?,?,1,5,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_94">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="95" name="tensors_95" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_95">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="96" name="tensors_96" type="Parameter" version="opset1">
			<data shape="?,?,1,5,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_96">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="97" name="tensors_97" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_97">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="98" name="tensors_98" type="Parameter" version="opset1">
			<data shape="?,4,3,4,5" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_98">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="99" name="tensors_99" type="Parameter" version="opset1">
			<data shape="?,?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_99">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="100" name="tensors_100" type="Parameter" version="opset1">
			<data shape="?,?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_100">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="101" name="tensors_101" type="Parameter" version="opset1">
			<data shape="?,2,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_101">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="102" name="tensors_102" type="Parameter" version="opset1">
			<data shape="?,?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_102">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="103" name="tensors_103" type="Parameter" version="opset1">
			<data shape="?,?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_103">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="104" name="tensors_104" type="Parameter" version="opset1">
			<data shape="?,?" element_type="i32" />
			<output>
				<port id="0" precision="I32" names="tensors_104">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="105" name="tensors_105" type="Parameter" version="opset1">
			<data shape="?,6" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_105">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="106" name="tensors_106" type="Parameter" version="opset1">
			<data shape="?" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_106">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="107" name="tensors_107" type="Parameter" version="opset1">
			<data shape="?,?,4" element_type="f32" />
			<output>
				<port id="0" precision="FP32" names="tensors_107">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="108" name="tensors_108" type="Parameter" version="opset1">
			<data shape="?,?" element_type="boolean" />
			<output>
				<port id="0" precision="BOOL" names="tensors_108">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="109" name="ShapeOf_663" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="110" name="Constant_664" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="111" name="Constant_665" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="112" name="Constant_666" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="113" name="Constant_668" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="114" name="node_Shape_122" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_122">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="115" name="node_sym_size_int_354" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_354" />
			</output>
		</layer>
		<layer id="116" name="val_146" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" names="val_146">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="117" name="node_Reshape_665" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_665">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="118" name="ShapeOf_670" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="119" name="Constant_671" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="120" name="Constant_672" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="121" name="Constant_673" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="122" name="Constant_675" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="123" name="node_Shape_123" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_123">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="124" name="node_sym_size_int_355" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_355" />
			</output>
		</layer>
		<layer id="125" name="node_Reshape_670" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_670">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="126" name="node_Concat_671" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
				<port id="5" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="I64" names="val_671">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="127" name="getitem_65" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_voxelize_v1" description="operand type=float32;operand type=bool;result type=float32 shape=?,3,2,4;result type=int64 shape=?,3,3;result type=int64 shape=?,3;result type=int64 shape=?;result type=int64 shape=?,?;array name=cells type=float64 bytes=00000000000000400000000000000040000000000000f03f;array name=low type=float64 bytes=000000000000f0bf000000000000f0bf00000000000000c0;array name=voxel_size type=float64 bytes=000000000000f03f000000000000f03f0000000000001040" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_65">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
				</port>
				<port id="5" precision="I32">
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="7" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="128" name="ShapeOf_656" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="129" name="Constant_657" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="130" name="Constant_658" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="131" name="Constant_659" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="132" name="Constant_661" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="133" name="node_Shape_120" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_120">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="134" name="node_sym_size_int_352" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_352" />
			</output>
		</layer>
		<layer id="135" name="node_Reshape_650" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_650">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="136" name="XlaOpsCall_1164" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_volumetric_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?;result type=int64 shape=;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32" />
			</output>
		</layer>
		<layer id="137" name="node_call_44__1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_63">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="138" name="val_386" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" names="val_386">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="139" name="node_call_44__1_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_64" />
			</output>
		</layer>
		<layer id="140" name="val_381" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="24" size="8" />
			<output>
				<port id="0" precision="I64" names="val_381">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="141" name="node_Reshape_652" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_652">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="142" name="val_564" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" names="val_564" />
			</output>
		</layer>
		<layer id="143" name="Constant_1168" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="144" name="node_Gather_653" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_653" />
			</output>
		</layer>
		<layer id="145" name="node_Reshape_659" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_659">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="146" name="slice_21" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_21">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="147" name="ShapeOf_642" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="148" name="Constant_643" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="149" name="Constant_644" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="150" name="Constant_645" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="151" name="Constant_647" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="152" name="node_Shape_116" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_116">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="153" name="node_sym_size_int_346" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_346" />
			</output>
		</layer>
		<layer id="154" name="node_Reshape_645" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_645">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="155" name="ShapeOf_649" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="156" name="Constant_650" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="157" name="Constant_651" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="158" name="Constant_652" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="159" name="Constant_654" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="160" name="node_Shape_117" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_117">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="161" name="node_sym_size_int_347" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_347" />
			</output>
		</layer>
		<layer id="162" name="node_Reshape_646" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_646">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="163" name="node_Concat_648" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_648">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="164" name="XlaOpsCall_1160" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_volumetric_v1" description="operand type=float32;operand type=float32;operand type=int32;result type=int64 shape=?,?;result type=int64 shape=?;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="5" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="165" name="getitem_61" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_61">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="166" name="ShapeOf_628" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="167" name="Constant_629" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="168" name="Constant_630" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="169" name="Constant_631" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="170" name="Constant_633" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="171" name="node_Shape_113" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_113">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="172" name="node_sym_size_int_343" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_343" />
			</output>
		</layer>
		<layer id="173" name="node_Reshape_641" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_641">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="174" name="ShapeOf_635" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="175" name="Constant_636" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="176" name="Constant_637" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="177" name="Constant_638" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="178" name="Constant_640" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="179" name="node_Shape_114" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_114">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="180" name="node_sym_size_int_344" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_344" />
			</output>
		</layer>
		<layer id="181" name="node_Reshape_642" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_642">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="182" name="node_Concat_643" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_643">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="183" name="getitem_60" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_box_iou_volumetric_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?,2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>6</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_60">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="184" name="val_127" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="32" size="4" />
			<output>
				<port id="0" precision="FP32" names="val_127" />
			</output>
		</layer>
		<layer id="185" name="ShapeOf_614" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="186" name="Constant_615" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="187" name="Constant_616" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="188" name="Constant_617" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="189" name="Constant_619" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="190" name="node_Shape_111" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_111">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="191" name="node_sym_size_int_340" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_340" />
			</output>
		</layer>
		<layer id="192" name="node_Cast_607" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_607" />
			</output>
		</layer>
		<layer id="193" name="val_129" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="36" size="4" />
			<output>
				<port id="0" precision="FP32" names="val_129" />
			</output>
		</layer>
		<layer id="194" name="node_arange_9" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_9">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="195" name="val_672" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="40" size="16" />
			<output>
				<port id="0" precision="I64" names="val_672">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="196" name="node_Unsqueeze_807" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_15">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="197" name="ShapeOf_621" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="198" name="Constant_622" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="199" name="Constant_623" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="200" name="Constant_624" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="201" name="Constant_626" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="202" name="node_Shape_112" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_112">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="203" name="node_Concat_624" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_624">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="204" name="node_expand_9" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_9">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="205" name="node_cat_6" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_6">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="206" name="val_687" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="56" size="16" />
			<output>
				<port id="0" precision="I64" names="val_687">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="207" name="node_Reshape_811" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_23">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="208" name="node_sym_size_int_342" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_342" />
			</output>
		</layer>
		<layer id="209" name="node_mul_376" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_376" />
			</output>
		</layer>
		<layer id="210" name="node_Reshape_630" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_630">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="211" name="node_call_41__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_roi_align_volumetric_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,4,1,2,2;scalar name=aligned type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=ffffffffffffffff;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_59">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="212" name="val_158" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="72" size="8" />
			<output>
				<port id="0" precision="I64" names="val_158">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="213" name="val_142" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64" names="val_142">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="214" name="node_Concat_639" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
				<port id="5" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="I64" names="val_639">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="215" name="view_24" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_24">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="216" name="ShapeOf_600" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="217" name="Constant_601" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="218" name="Constant_602" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="219" name="Constant_603" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="220" name="Constant_605" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="221" name="node_Shape_108" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_108">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="222" name="node_sym_size_int_336" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_336" />
			</output>
		</layer>
		<layer id="223" name="node_Reshape_604" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_604">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="224" name="ShapeOf_607" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="225" name="Constant_608" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="226" name="Constant_609" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="227" name="Constant_610" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="228" name="Constant_612" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="229" name="node_Shape_109" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_109">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="230" name="node_sym_size_int_337" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_337" />
			</output>
		</layer>
		<layer id="231" name="node_Reshape_605" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_605">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="232" name="node_Concat_606" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_606">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="233" name="XlaOpsCall_1131" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_paste_binary_masks_v1" description="operand type=float32;operand type=float32;result type=bool shape=?,?,1,11,13;scalar name=padding type=int64 bytes=0100000000000000;scalar name=threshold type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</output>
		</layer>
		<layer id="234" name="getitem_58" type="Convert" version="opset1">
			<data destination_type="boolean" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="BOOL" names="getitem_58">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</output>
		</layer>
		<layer id="235" name="ShapeOf_586" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="236" name="Constant_587" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="237" name="Constant_588" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="238" name="Constant_589" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="239" name="Constant_591" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="240" name="node_Shape_105" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_105">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="241" name="node_sym_size_int_332" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_332" />
			</output>
		</layer>
		<layer id="242" name="node_Reshape_600" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_600">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="243" name="ShapeOf_593" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="244" name="Constant_594" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="245" name="Constant_595" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="246" name="Constant_596" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="247" name="Constant_598" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="248" name="node_Shape_106" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_106">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="249" name="node_sym_size_int_333" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_333" />
			</output>
		</layer>
		<layer id="250" name="node_Reshape_601" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_601">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="251" name="node_Concat_602" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_602">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="252" name="getitem_57" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_paste_masks_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?,1,11,13;scalar name=padding type=int64 bytes=0100000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_57">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</output>
		</layer>
		<layer id="253" name="ShapeOf_572" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="254" name="Constant_573" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="255" name="Constant_574" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="256" name="Constant_575" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="257" name="Constant_577" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="258" name="node_Shape_103" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_103">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="259" name="node_sym_size_int_328" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_328" />
			</output>
		</layer>
		<layer id="260" name="node_Reshape_596" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_596">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="261" name="ShapeOf_579" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="262" name="Constant_580" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="263" name="Constant_581" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="264" name="Constant_582" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="265" name="Constant_584" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="266" name="node_Shape_104" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_104">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="267" name="node_sym_size_int_329" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_329" />
			</output>
		</layer>
		<layer id="268" name="node_Reshape_597" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_597">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="269" name="node_Concat_598" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_598">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="270" name="getitem_56" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_paired_iou_rotated_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_56">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="271" name="ShapeOf_558" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="272" name="Constant_559" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="273" name="Constant_560" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="274" name="Constant_561" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="275" name="Constant_563" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="276" name="node_Shape_99" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_99">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="277" name="node_sym_size_int_322" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_322" />
			</output>
		</layer>
		<layer id="278" name="node_Reshape_590" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_590">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="279" name="ShapeOf_565" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="280" name="Constant_566" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="281" name="Constant_567" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="282" name="Constant_568" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="283" name="Constant_570" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="284" name="node_Shape_101" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_101">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="285" name="node_sym_size_int_325" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_325" />
			</output>
		</layer>
		<layer id="286" name="node_Reshape_591" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_591">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="287" name="node_Concat_594" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I64" names="val_594">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="288" name="getitem_55" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_knn_v1" description="operand type=float32;operand type=float32;operand type=bool;result type=int64 shape=?,?,2;result type=float32 shape=?,?,2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="2" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
				<port id="5" precision="FP32" names="getitem_55">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="289" name="ShapeOf_544" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="290" name="Constant_545" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="291" name="Constant_546" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="292" name="Constant_547" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="293" name="Constant_549" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="294" name="node_Shape_96" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_96">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="295" name="node_sym_size_int_318" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_318" />
			</output>
		</layer>
		<layer id="296" name="node_Reshape_584" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_584">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="297" name="ShapeOf_551" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="298" name="Constant_552" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="299" name="Constant_553" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="300" name="Constant_554" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="301" name="Constant_556" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="302" name="node_Shape_98" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_98">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="303" name="node_sym_size_int_321" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_321" />
			</output>
		</layer>
		<layer id="304" name="node_Reshape_585" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_585">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="305" name="node_Concat_588" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I64" names="val_588">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="306" name="XlaOpsCall_1112" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_ball_query_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?,?,4;result type=int64 shape=?,?;scalar name=min_radius type=float64 bytes=0000000000000000;scalar name=radius type=float64 bytes=000000000000f83f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="2" precision="I64">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="307" name="getitem_52" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_52">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="308" name="ShapeOf_537" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="309" name="Constant_538" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="310" name="Constant_539" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="311" name="Constant_540" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="312" name="Constant_542" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="313" name="node_Shape_94" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_94">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="314" name="node_sym_size_int_314" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_314" />
			</output>
		</layer>
		<layer id="315" name="node_Reshape_581" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_581">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="316" name="XlaOpsCall_1107" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_furthest_point_sample_v1" description="operand type=float32;operand type=bool;result type=int64 shape=?,4" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="317" name="getitem_51" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_51">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="318" name="node_unsqueeze_12" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_12">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="319" name="ShapeOf_530" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="320" name="Constant_531" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="321" name="Constant_532" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="322" name="Constant_533" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="323" name="Constant_535" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="324" name="node_Shape_92" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_92">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="325" name="node_sym_size_int_310" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_310" />
			</output>
		</layer>
		<layer id="326" name="node_Reshape_558" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_558">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="327" name="node_Concat_561" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_561">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="328" name="XlaOpsCall_1079" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_multiclass_nms_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?,9;result type=int64 shape=?,9;result type=int64 shape=?;scalar name=class_agnostic type=bool bytes=00;scalar name=iou_threshold type=float64 bytes=333333333333d33f;scalar name=multi_label type=bool bytes=01;scalar name=score_threshold type=float64 bytes=9a9999999999c93f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="2" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="5" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="329" name="node_call_34__2" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_48">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</output>
		</layer>
		<layer id="330" name="node_ge_17" type="GreaterEqual" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="BOOL" names="ge_17">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</output>
		</layer>
		<layer id="331" name="node_unsqueeze_13" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="BOOL" names="unsqueeze_13">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="332" name="Constant_1085" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="80" size="32" />
			<output>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="333" name="Constant_1086" type="Const" version="opset1">
			<data element_type="i64" shape="4" offset="112" size="32" />
			<output>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="334" name="Constant_1084" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="32" size="4" />
			<output>
				<port id="0" precision="FP32" />
			</output>
		</layer>
		<layer id="335" name="node_pad" type="Pad" version="opset12">
			<data pad_mode="constant" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
				<port id="2" precision="I64">
					<dim>4</dim>
				</port>
				<port id="3" precision="FP32" />
			</input>
			<output>
				<port id="4" precision="FP32" names="pad">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="336" name="Constant_1093" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="16" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="337" name="node_select" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="FP32" names="select">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="338" name="val_566" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="8" size="8" />
			<output>
				<port id="0" precision="I64" names="val_566" />
			</output>
		</layer>
		<layer id="339" name="node_arange_8" type="Range" version="opset4">
			<data output_type="i64" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="arange_8">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="340" name="val_685" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="144" size="16" />
			<output>
				<port id="0" precision="I64" names="val_685">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="341" name="node_Reshape_802" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="view_22">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="342" name="node_Max_572" type="Maximum" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_572">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</output>
		</layer>
		<layer id="343" name="node_Shape_573" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="val_573">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="344" name="node_Expand_574" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_574">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
			</output>
		</layer>
		<layer id="345" name="node_Unsqueeze_575" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_575">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="346" name="node_Unsqueeze_577" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_577">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="347" name="node_Concat_578" type="Concat" version="opset1">
			<data axis="-1" />
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_578">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="348" name="node_GatherND_579" type="GatherND" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="val_579">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="349" name="where_1" type="Select" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>4</dim>
				</port>
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="where_1">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="350" name="ShapeOf_516" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>14</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="351" name="Constant_517" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="352" name="Constant_518" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="353" name="Constant_519" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="354" name="Constant_521" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="355" name="node_Shape_88" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_88">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="356" name="node_Concat_552" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_552">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="357" name="node_expand_8" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="I32">
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32" names="expand_8">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="358" name="node_sym_size_int_305" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_305" />
			</output>
		</layer>
		<layer id="359" name="node_Reshape_554" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_554">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="360" name="ShapeOf_523" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="361" name="Constant_524" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="362" name="Constant_525" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="363" name="Constant_526" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="364" name="Constant_528" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="365" name="node_Shape_90" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>6</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_90">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="366" name="node_sym_size_int_307" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_307" />
			</output>
		</layer>
		<layer id="367" name="node_Reshape_555" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_555">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="368" name="node_Concat_556" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_556">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="369" name="getitem_47" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_ms_deform_attn_dynamic_v1" description="operand type=float32;operand type=float32;operand type=float32;operand type=int32;result type=float32 shape=?,?,8;scalar name=raise_on_failure type=bool bytes=01" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>14</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="4" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="FP32" names="getitem_47">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="370" name="ShapeOf_509" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="371" name="Constant_510" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="372" name="Constant_511" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="373" name="Constant_512" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="374" name="Constant_514" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="375" name="node_Shape_86" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_86">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="376" name="node_sym_size_int_303" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_303" />
			</output>
		</layer>
		<layer id="377" name="node_Reshape_534" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_534">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="378" name="XlaOpsCall_1060" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_mask_nms_v1" description="operand type=bool;operand type=float32;result type=int64 shape=?;result type=int64 shape=;scalar name=iou_threshold type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32" />
			</output>
		</layer>
		<layer id="379" name="node_call_32__1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_45">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="380" name="node_call_32__1_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_46" />
			</output>
		</layer>
		<layer id="381" name="node_Reshape_536" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_536">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="382" name="Constant_1064" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="383" name="node_Gather_537" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_537" />
			</output>
		</layer>
		<layer id="384" name="node_Reshape_543" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_543">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="385" name="slice_18" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_18">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="386" name="ShapeOf_495" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="387" name="Constant_496" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="388" name="Constant_497" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="389" name="Constant_498" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="390" name="Constant_500" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="391" name="node_Shape_83" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_83">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="392" name="node_sym_size_int_299" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_299" />
			</output>
		</layer>
		<layer id="393" name="node_Reshape_529" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_529">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="394" name="ShapeOf_502" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="395" name="Constant_503" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="396" name="Constant_504" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="397" name="Constant_505" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="398" name="Constant_507" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="399" name="node_Shape_84" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_84">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="400" name="node_sym_size_int_300" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_300" />
			</output>
		</layer>
		<layer id="401" name="node_Reshape_530" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_530">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="402" name="node_Concat_532" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_532">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="403" name="XlaOpsCall_1056" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_mask_nms_v1" description="operand type=bool;operand type=float32;result type=int64 shape=?,?;result type=int64 shape=?;scalar name=iou_threshold type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="404" name="getitem_43" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_43">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="405" name="ShapeOf_481" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="406" name="Constant_482" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="407" name="Constant_483" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="408" name="Constant_484" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="409" name="Constant_486" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="410" name="node_Shape_80" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_80">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="411" name="node_sym_size_int_296" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_296" />
			</output>
		</layer>
		<layer id="412" name="node_Reshape_525" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_525">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="413" name="ShapeOf_488" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="414" name="Constant_489" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="415" name="Constant_490" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="416" name="Constant_491" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="417" name="Constant_493" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="418" name="node_Shape_81" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_81">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="419" name="node_sym_size_int_297" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_297" />
			</output>
		</layer>
		<layer id="420" name="node_Reshape_526" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_526">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="421" name="node_Concat_527" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_527">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="422" name="getitem_42" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_mask_iou_v1" description="operand type=bool;operand type=bool;result type=float32 shape=?,?,2" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="BOOL">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_42">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="423" name="ShapeOf_467" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="424" name="Constant_468" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="425" name="Constant_469" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="426" name="Constant_470" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="427" name="Constant_472" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="428" name="node_Shape_77" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_77">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="429" name="node_sym_size_int_292" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_292" />
			</output>
		</layer>
		<layer id="430" name="node_Reshape_518" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_518">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="431" name="ShapeOf_474" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="432" name="Constant_475" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="433" name="Constant_476" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="434" name="Constant_477" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="435" name="Constant_479" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="436" name="node_Shape_78" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_78">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="437" name="node_sym_size_int_293" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_293" />
			</output>
		</layer>
		<layer id="438" name="val_516" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="168" size="8" />
			<output>
				<port id="0" precision="I64" names="val_516" />
			</output>
		</layer>
		<layer id="439" name="node_sym_min" type="Minimum" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="sym_min" />
			</output>
		</layer>
		<layer id="440" name="node_Reshape_519" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_519">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="441" name="node_Concat_523" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_523">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="442" name="XlaOpsCall_1045" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_linear_sum_assignment_v1" description="operand type=float32;operand type=bool;result type=int64 shape=?,?;result type=int64 shape=?,?;result type=int64 shape=?;scalar name=has_valid_columns type=bool bytes=01;scalar name=has_valid_rows type=bool bytes=00;scalar name=maximize type=bool bytes=00;scalar name=raise_on_failure type=bool bytes=01" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="5" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="443" name="getitem_40" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_40">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="444" name="ShapeOf_453" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="445" name="Constant_454" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="446" name="Constant_455" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="447" name="Constant_456" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="448" name="Constant_458" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="449" name="node_Shape_74" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_74">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="450" name="node_sym_size_int_289" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_289" />
			</output>
		</layer>
		<layer id="451" name="node_Reshape_513" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_513">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="452" name="ShapeOf_460" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="453" name="Constant_461" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="454" name="Constant_462" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="72" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="455" name="Constant_463" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="456" name="Constant_465" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="457" name="node_Shape_76" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_76">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="458" name="node_sym_size_int_291" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_291" />
			</output>
		</layer>
		<layer id="459" name="node_Reshape_514" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_514">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="460" name="node_Concat_515" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_515">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="461" name="getitem_38" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_grid_sample_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,3,2,2,?;scalar name=align_corners type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=mode type=int64 bytes=0000000000000000;scalar name=padding_mode type=int64 bytes=0100000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_38">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="462" name="ShapeOf_439" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="463" name="Constant_440" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="464" name="Constant_441" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="465" name="Constant_442" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="466" name="Constant_444" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="467" name="node_Shape_72" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_72">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="468" name="node_sym_size_int_287" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_287" />
			</output>
		</layer>
		<layer id="469" name="node_Reshape_509" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_509">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="470" name="ShapeOf_446" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="471" name="Constant_447" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="472" name="Constant_448" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="473" name="Constant_449" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="474" name="Constant_451" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="475" name="node_Shape_73" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_73">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="476" name="node_sym_size_int_288" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_288" />
			</output>
		</layer>
		<layer id="477" name="node_Reshape_510" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_510">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="478" name="node_Concat_511" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_511">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="479" name="getitem_37" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_grid_sample_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,3,2,?;scalar name=align_corners type=bool bytes=01;scalar name=channels_last type=bool bytes=00;scalar name=mode type=int64 bytes=0200000000000000;scalar name=padding_mode type=int64 bytes=0200000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_37">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="480" name="ShapeOf_425" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="481" name="Constant_426" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="482" name="Constant_427" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="483" name="Constant_428" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="484" name="Constant_430" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="485" name="node_Shape_68" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_68">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="486" name="node_sym_size_int_283" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_283" />
			</output>
		</layer>
		<layer id="487" name="node_Reshape_505" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_505">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="488" name="ShapeOf_432" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="489" name="Constant_433" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="490" name="Constant_434" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="491" name="Constant_435" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="492" name="Constant_437" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="493" name="node_Shape_70" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_70">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="494" name="node_sym_size_int_285" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_285" />
			</output>
		</layer>
		<layer id="495" name="node_Reshape_506" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_506">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="496" name="node_Concat_507" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_507">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="497" name="getitem_36" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_grid_sample_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,3,2,?;scalar name=align_corners type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=mode type=int64 bytes=0000000000000000;scalar name=padding_mode type=int64 bytes=0000000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>3</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_36">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="498" name="ShapeOf_411" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>12</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="499" name="Constant_412" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="500" name="Constant_413" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="501" name="Constant_414" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="502" name="Constant_416" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="503" name="node_Shape_65" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_65">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="504" name="node_sym_size_int_279" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_279" />
			</output>
		</layer>
		<layer id="505" name="node_Reshape_501" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_501">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="506" name="ShapeOf_418" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="507" name="Constant_419" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="508" name="Constant_420" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="509" name="Constant_421" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="510" name="Constant_423" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="511" name="node_Shape_67" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_67">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="512" name="node_sym_size_int_282" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_282" />
			</output>
		</layer>
		<layer id="513" name="node_Reshape_502" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_502">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="514" name="node_Concat_503" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_503">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="515" name="getitem_35" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_dcnv3_v1" description="operand type=float32;operand type=float32;operand type=float32;result type=float32 shape=?,3,?,4;scalar name=dilation_h type=int64 bytes=0100000000000000;scalar name=dilation_w type=int64 bytes=0100000000000000;scalar name=kernel_h type=int64 bytes=0300000000000000;scalar name=kernel_w type=int64 bytes=0100000000000000;scalar name=offset_scale type=float64 bytes=666666666666e63f;scalar name=pad_h type=int64 bytes=0100000000000000;scalar name=pad_w type=int64 bytes=0000000000000000;scalar name=remove_center type=bool bytes=00;scalar name=stride_h type=int64 bytes=0100000000000000;scalar name=stride_w type=int64 bytes=0100000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>12</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="3" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="FP32" names="getitem_35">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="516" name="ShapeOf_397" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="517" name="Constant_398" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="518" name="Constant_399" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="519" name="Constant_400" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="520" name="Constant_402" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="521" name="node_Shape_61" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_61">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="522" name="node_sym_size_int_274" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_274" />
			</output>
		</layer>
		<layer id="523" name="node_Reshape_497" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_497">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="524" name="ShapeOf_404" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="525" name="Constant_405" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="526" name="Constant_406" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="527" name="Constant_407" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="528" name="Constant_409" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="529" name="node_Shape_62" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_62">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="530" name="node_sym_size_int_275" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_275" />
			</output>
		</layer>
		<layer id="531" name="node_Reshape_498" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_498">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="532" name="node_Concat_499" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_499">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="533" name="getitem_34" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_box_iou_3d_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?,2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>7</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_34">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="534" name="ShapeOf_383" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="535" name="Constant_384" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="536" name="Constant_385" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="537" name="Constant_386" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="538" name="Constant_388" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="539" name="node_Shape_59" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_59">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="540" name="node_sym_size_int_272" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_272" />
			</output>
		</layer>
		<layer id="541" name="node_Reshape_493" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_493">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="542" name="ShapeOf_390" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="543" name="Constant_391" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="544" name="Constant_392" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="545" name="Constant_393" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="546" name="Constant_395" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="547" name="node_Shape_60" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_60">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="548" name="node_sym_size_int_273" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_273" />
			</output>
		</layer>
		<layer id="549" name="node_Reshape_494" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_494">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="550" name="node_Concat_495" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_495">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="551" name="getitem_33" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_paired_iou_3d_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_33">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="552" name="ShapeOf_376" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="553" name="Constant_377" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="554" name="Constant_378" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="555" name="Constant_379" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="556" name="Constant_381" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="557" name="node_Shape_58" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_58">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="558" name="node_sym_size_int_269" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_269" />
			</output>
		</layer>
		<layer id="559" name="node_Reshape_489" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_489">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="560" name="ShapeOf_369" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="561" name="Constant_370" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="562" name="Constant_371" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="563" name="Constant_372" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="564" name="Constant_374" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="565" name="node_Shape_57" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_57">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="566" name="node_sym_size_int_268" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_268" />
			</output>
		</layer>
		<layer id="567" name="node_Reshape_490" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_490">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="568" name="node_Concat_491" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_491">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="569" name="XlaOpsCall_1014" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_points_in_boxes_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?,?" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>3</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>2</dim>
					<dim>7</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="570" name="getitem_32" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="571" name="ShapeOf_362" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="572" name="Constant_363" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="573" name="Constant_364" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="574" name="Constant_365" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="575" name="Constant_367" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="576" name="node_Shape_53" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_53">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="577" name="node_sym_size_int_264" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_264" />
			</output>
		</layer>
		<layer id="578" name="node_Reshape_474" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_474">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="579" name="XlaOpsCall_1003" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_v1" description="operand type=float32;operand type=float32;operand type=int32;result type=int64 shape=?;result type=int64 shape=;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="5" precision="I32" />
			</output>
		</layer>
		<layer id="580" name="node_call_21__1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_30">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="581" name="node_call_21__1_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_31" />
			</output>
		</layer>
		<layer id="582" name="node_Reshape_476" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_476">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="583" name="Constant_1007" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="584" name="node_Gather_477" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_477" />
			</output>
		</layer>
		<layer id="585" name="node_Reshape_483" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_483">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="586" name="slice_17" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_17">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="587" name="ShapeOf_355" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="588" name="Constant_356" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="589" name="Constant_357" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="590" name="Constant_358" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="591" name="Constant_360" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="592" name="node_Shape_52" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_52">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="593" name="node_sym_size_int_263" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_263" />
			</output>
		</layer>
		<layer id="594" name="node_Reshape_459" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_459">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="595" name="XlaOpsCall_994" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?;result type=int64 shape=;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32" />
			</output>
		</layer>
		<layer id="596" name="node_call_20__1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_28">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="597" name="node_call_20__1_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_29" />
			</output>
		</layer>
		<layer id="598" name="node_Reshape_461" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_461">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="599" name="Constant_998" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="600" name="node_Gather_462" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_462" />
			</output>
		</layer>
		<layer id="601" name="node_Reshape_468" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_468">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="602" name="slice_16" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_16">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="603" name="ShapeOf_341" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="604" name="Constant_342" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="605" name="Constant_343" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="606" name="Constant_344" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="607" name="Constant_346" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="608" name="node_Shape_49" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_49">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="609" name="val_423" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="176" size="8" />
			<output>
				<port id="0" precision="I64" names="val_423">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="610" name="ShapeOf_348" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="611" name="Constant_349" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="612" name="Constant_350" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="72" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="613" name="Constant_351" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="614" name="Constant_353" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="615" name="node_Shape_50" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_50">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="616" name="node_Concat_438" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_438">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="617" name="node_view_19" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="U8" names="view_19">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="618" name="view_20/shape" type="Const" version="opset1">
			<data element_type="i64" shape="6" offset="184" size="48" />
			<output>
				<port id="0" precision="I64" names="view_20/shape">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="619" name="node_Reshape_797" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I8">
					<dim>6</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I8" names="view_20">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>1</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="620" name="node_sym_size_int_260" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_260" />
			</output>
		</layer>
		<layer id="621" name="node_Reshape_449" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_449">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="622" name="node_sym_size_int_261" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_261" />
			</output>
		</layer>
		<layer id="623" name="val_447" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="16" size="8" />
			<output>
				<port id="0" precision="I64" names="val_447" />
			</output>
		</layer>
		<layer id="624" name="node_floordiv_3" type="Divide" version="opset1">
			<data auto_broadcast="numpy" m_pythondiv="false" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="floordiv_3" />
			</output>
		</layer>
		<layer id="625" name="node_add_324" type="Add" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="add_324" />
			</output>
		</layer>
		<layer id="626" name="node_Reshape_450" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_450">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="627" name="node_Concat_451" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_451">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="628" name="node_call_19__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_int_convolution_v1" description="operand type=uint8;operand type=int8;operand type=int32;result type=int32 shape=?,6,1,3,?;scalar name=dilation_d type=int64 bytes=0100000000000000;scalar name=dilation_h type=int64 bytes=0100000000000000;scalar name=dilation_w type=int64 bytes=0100000000000000;scalar name=pad_d type=int64 bytes=0000000000000000;scalar name=pad_h type=int64 bytes=0100000000000000;scalar name=pad_w type=int64 bytes=0100000000000000;scalar name=stride_d type=int64 bytes=0100000000000000;scalar name=stride_h type=int64 bytes=0200000000000000;scalar name=stride_w type=int64 bytes=0200000000000000;scalar name=transposed type=bool bytes=00" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>5</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="I8">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>1</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
				<port id="2" precision="I32">
					<dim>6</dim>
				</port>
				<port id="3" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32" names="getitem_27">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>1</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="629" name="val_304" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="232" size="8" />
			<output>
				<port id="0" precision="I64" names="val_304">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="630" name="val_455" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64" names="val_455">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="631" name="node_Reshape_456" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_456">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="632" name="node_Concat_457" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I64" names="val_457">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="633" name="view_21" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>1</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32" names="view_21">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="634" name="val_683" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="240" size="16" />
			<output>
				<port id="0" precision="I64" names="val_683">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="635" name="node_Reshape_792" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="U8" names="view_16">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="636" name="ShapeOf_327" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="637" name="Constant_328" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="638" name="Constant_329" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="639" name="Constant_330" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="640" name="Constant_332" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="641" name="node_Shape_47" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_47">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="642" name="node_sym_size_int_258" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_258" />
			</output>
		</layer>
		<layer id="643" name="ShapeOf_334" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="644" name="Constant_335" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="645" name="Constant_336" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="646" name="Constant_337" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="647" name="Constant_339" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="648" name="node_Shape_48" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_48">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="649" name="node_sym_size_int_259" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_259" />
			</output>
		</layer>
		<layer id="650" name="node_mul_208" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_208" />
			</output>
		</layer>
		<layer id="651" name="node_Reshape_418" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_418">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="652" name="node_call_18__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_int_matmul_v1" description="operand type=uint8;operand type=int8;operand type=int32;result type=int32 shape=?,5;scalar name=transposed type=bool bytes=01" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="I8">
					<dim>5</dim>
					<dim>6</dim>
				</port>
				<port id="2" precision="I32">
					<dim>5</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32" names="getitem_26">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="653" name="node_Concat_424" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_424">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="654" name="view_17" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I32" names="view_17">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="655" name="ShapeOf_320" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="656" name="Constant_321" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="657" name="Constant_322" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="658" name="Constant_323" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="659" name="Constant_325" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="660" name="node_Shape_46" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_46">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="661" name="node_sym_size_int_255" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_255" />
			</output>
		</layer>
		<layer id="662" name="node_Reshape_411" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_411">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="663" name="getitem_25" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_int_matmul_v1" description="operand type=uint8;operand type=int8;result type=int32 shape=?,5;scalar name=transposed type=bool bytes=00" />
			<input>
				<port id="0" precision="U8">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="I8">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32" names="getitem_25">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="664" name="ShapeOf_313" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="665" name="Constant_314" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="666" name="Constant_315" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="667" name="Constant_316" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="668" name="Constant_318" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="669" name="node_Shape_44" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_44">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="670" name="node_sym_size_int_253" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_253" />
			</output>
		</layer>
		<layer id="671" name="node_Reshape_395" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_395">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="672" name="node_Concat_397" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_397">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="673" name="node_call_16__2" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_soft_nms_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?;result type=int64 shape=;result type=float32 shape=?;scalar name=gaussian type=bool bytes=01;scalar name=iou_threshold type=float64 bytes=333333333333d33f;scalar name=keep_best type=bool bytes=00;scalar name=min_score type=float64 bytes=9a9999999999b93f;scalar name=sigma type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32" />
				<port id="5" precision="FP32" names="call_16__2">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="674" name="node_call_16__2_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_22">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="675" name="node_call_16__2_2" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_23" />
			</output>
		</layer>
		<layer id="676" name="node_Reshape_398" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_398">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="677" name="Constant_864" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="678" name="node_Gather_399" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_399" />
			</output>
		</layer>
		<layer id="679" name="node_Reshape_405" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_405">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="680" name="slice_14" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_14">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="681" name="ShapeOf_306" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="682" name="Constant_307" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="683" name="Constant_308" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="684" name="Constant_309" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="685" name="Constant_311" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="686" name="node_Shape_43" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_43">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="687" name="node_sym_size_int_252" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_252" />
			</output>
		</layer>
		<layer id="688" name="node_Reshape_379" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_379">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="689" name="XlaOpsCall_847" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_rotated_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?;result type=int64 shape=;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32" />
			</output>
		</layer>
		<layer id="690" name="node_call_15__1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_20">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="691" name="node_call_15__1_1" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32" />
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_21" />
			</output>
		</layer>
		<layer id="692" name="node_Reshape_382" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_382">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="693" name="Constant_853" type="Const" version="opset1">
			<data element_type="i64" shape="" offset="0" size="8" />
			<output>
				<port id="0" precision="I64" />
			</output>
		</layer>
		<layer id="694" name="node_Gather_383" type="Gather" version="opset8">
			<data batch_dims="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64" />
				<port id="2" precision="I64" />
			</input>
			<output>
				<port id="3" precision="I64" names="val_383" />
			</output>
		</layer>
		<layer id="695" name="node_Reshape_389" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_389">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="696" name="slice_13" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="slice_13">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="697" name="ShapeOf_292" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="698" name="Constant_293" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="699" name="Constant_294" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="700" name="Constant_295" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="701" name="Constant_297" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="702" name="node_Shape_40" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_40">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="703" name="node_sym_size_int_249" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_249" />
			</output>
		</layer>
		<layer id="704" name="node_Reshape_372" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_372">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="705" name="ShapeOf_299" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="706" name="Constant_300" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="707" name="Constant_301" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="708" name="Constant_302" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="709" name="Constant_304" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="710" name="node_Shape_41" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_41">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="711" name="node_sym_size_int_250" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_250" />
			</output>
		</layer>
		<layer id="712" name="node_Reshape_373" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_373">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="713" name="node_Concat_377" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_377">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="714" name="getitem_19" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_soft_nms_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?,?;result type=int64 shape=?;result type=float32 shape=?,?;scalar name=gaussian type=bool bytes=00;scalar name=iou_threshold type=float64 bytes=333333333333d33f;scalar name=keep_best type=bool bytes=00;scalar name=min_score type=float64 bytes=9a9999999999b93f;scalar name=sigma type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
				</port>
				<port id="5" precision="FP32" names="getitem_19">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="715" name="ShapeOf_278" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="716" name="Constant_279" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="717" name="Constant_280" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="718" name="Constant_281" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="719" name="Constant_283" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="720" name="node_Shape_36" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_36">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="721" name="node_sym_size_int_243" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_243" />
			</output>
		</layer>
		<layer id="722" name="node_Reshape_367" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_367">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="723" name="ShapeOf_285" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="724" name="Constant_286" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="725" name="Constant_287" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="726" name="Constant_288" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="727" name="Constant_290" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="728" name="node_Shape_37" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_37">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="729" name="node_sym_size_int_244" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_244" />
			</output>
		</layer>
		<layer id="730" name="node_Reshape_368" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_368">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="731" name="node_Concat_370" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_370">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="732" name="XlaOpsCall_837" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_rotated_v1" description="operand type=float32;operand type=float32;operand type=int32;result type=int64 shape=?,?;result type=int64 shape=?;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="5" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="733" name="getitem_15" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_15">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="734" name="ShapeOf_271" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="735" name="Constant_272" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="736" name="Constant_273" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="737" name="Constant_274" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="738" name="Constant_276" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="739" name="node_Shape_34" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_34">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="740" name="node_sym_size_int_240" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_240" />
			</output>
		</layer>
		<layer id="741" name="node_Reshape_363" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_363">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="742" name="ShapeOf_264" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="743" name="Constant_265" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="744" name="Constant_266" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="745" name="Constant_267" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="746" name="Constant_269" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="747" name="node_Shape_33" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_33">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="748" name="node_sym_size_int_239" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_239" />
			</output>
		</layer>
		<layer id="749" name="node_Reshape_364" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_364">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="750" name="node_Concat_365" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_365">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="751" name="getitem_14" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_box_iou_rotated_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,?,8" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_14">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="752" name="ShapeOf_250" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="753" name="Constant_251" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="754" name="Constant_252" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="755" name="Constant_253" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="756" name="Constant_255" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="757" name="node_Shape_30" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_30">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="758" name="node_sym_size_int_236" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_236" />
			</output>
		</layer>
		<layer id="759" name="node_Reshape_359" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_359">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="760" name="ShapeOf_257" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="761" name="Constant_258" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="762" name="Constant_259" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="763" name="Constant_260" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="764" name="Constant_262" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="765" name="node_Shape_31" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_31">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="766" name="node_sym_size_int_237" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_237" />
			</output>
		</layer>
		<layer id="767" name="node_Reshape_360" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_360">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="768" name="node_Concat_361" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_361">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="769" name="getitem_13" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_ms_deform_attn_v1" description="operand type=float32;operand type=float32;operand type=float32;result type=float32 shape=?,?,8;array name=level_shapes type=float64 bytes=000000000000084000000000000010400000000000000040000000000000f03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>14</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="3" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="FP32" names="getitem_13">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</output>
		</layer>
		<layer id="770" name="ShapeOf_236" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="771" name="Constant_237" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="772" name="Constant_238" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="773" name="Constant_239" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="774" name="Constant_241" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="775" name="node_Shape_26" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_26">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="776" name="node_sym_size_int_231" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_231" />
			</output>
		</layer>
		<layer id="777" name="node_Cast_326" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_326" />
			</output>
		</layer>
		<layer id="778" name="node_arange_7" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_7">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="779" name="node_Unsqueeze_784" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_11">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="780" name="ShapeOf_243" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="781" name="Constant_244" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="782" name="Constant_245" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="783" name="Constant_246" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="784" name="Constant_248" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="785" name="node_Shape_27" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_27">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="786" name="node_Concat_343" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_343">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="787" name="node_expand_7" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_7">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="788" name="node_cat_5" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_5">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="789" name="node_Reshape_788" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_14">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="790" name="node_sym_size_int_232" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_232" />
			</output>
		</layer>
		<layer id="791" name="node_mul_168" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_168" />
			</output>
		</layer>
		<layer id="792" name="node_Reshape_349" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_349">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="793" name="node_call_10__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_roi_align_rotated_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,4,2,2;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=ffffffffffffffff;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>6</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_12">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="794" name="node_Concat_357" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_357">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="795" name="view_15" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_15">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="796" name="ShapeOf_229" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="797" name="Constant_230" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="798" name="Constant_231" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="799" name="Constant_232" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="800" name="Constant_234" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="801" name="node_Shape_25" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_25">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="802" name="node_sym_size_int_228" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_228" />
			</output>
		</layer>
		<layer id="803" name="node_Reshape_323" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_323">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="804" name="node_Concat_325" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_325">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="805" name="XlaOpsCall_803" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_v1" description="operand type=float32;operand type=float32;operand type=int32;operand type=bool;result type=int64 shape=?,7;result type=int64 shape=?;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="3" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I32">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
				<port id="6" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="806" name="getitem_10" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_10">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</output>
		</layer>
		<layer id="807" name="ShapeOf_215" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="808" name="Constant_216" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="809" name="Constant_217" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="810" name="Constant_218" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="811" name="Constant_220" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="812" name="node_Shape_19" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_19">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="813" name="node_sym_size_int_218" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_218" />
			</output>
		</layer>
		<layer id="814" name="node_Reshape_318" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_318">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="815" name="ShapeOf_222" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="816" name="Constant_223" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="817" name="Constant_224" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="818" name="Constant_225" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="819" name="Constant_227" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="820" name="node_Shape_20" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_20">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="821" name="node_sym_size_int_219" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_219" />
			</output>
		</layer>
		<layer id="822" name="node_Reshape_319" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_319">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="823" name="node_Concat_321" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_321">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="824" name="XlaOpsCall_798" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_nms_v1" description="operand type=float32;operand type=float32;result type=int64 shape=?,?;result type=int64 shape=?;scalar name=iou_threshold type=float64 bytes=333333333333d33f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="I32">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="825" name="getitem_8" type="Convert" version="opset1">
			<data destination_type="i64" />
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="getitem_8">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="826" name="val_299" type="Const" version="opset1">
			<data element_type="i64" shape="5" offset="256" size="40" />
			<output>
				<port id="0" precision="I64" names="val_299">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="827" name="node_view_13" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_13">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="828" name="Constant_788" type="Const" version="opset1">
			<data element_type="f32" shape="" offset="32" size="4" />
			<output>
				<port id="0" precision="FP32" />
			</output>
		</layer>
		<layer id="829" name="node_ConstantOfShape_305" type="Broadcast" version="opset3">
			<data mode="numpy" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="val_305">
					<dim>6</dim>
				</port>
			</output>
		</layer>
		<layer id="830" name="ShapeOf_201" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="831" name="Constant_202" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="832" name="Constant_203" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="833" name="Constant_204" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="834" name="Constant_206" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="835" name="node_Shape_16" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_16">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="836" name="node_sym_size_int_214" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_214" />
			</output>
		</layer>
		<layer id="837" name="node_Reshape_314" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_314">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="838" name="ShapeOf_208" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="839" name="Constant_209" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="840" name="Constant_210" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="72" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="841" name="Constant_211" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="842" name="Constant_213" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="843" name="node_Shape_18" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_18">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="844" name="node_sym_size_int_217" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_217" />
			</output>
		</layer>
		<layer id="845" name="node_Reshape_315" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_315">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="846" name="node_Concat_316" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_316">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="847" name="getitem_7" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_deform_conv2d_v1" description="operand type=float32;operand type=float32;operand type=float32;operand type=float32;result type=float32 shape=?,6,2,?;scalar name=allow_tf32 type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=dilation_h type=int64 bytes=0100000000000000;scalar name=dilation_w type=int64 bytes=0100000000000000;scalar name=has_bias type=bool bytes=01;scalar name=has_mask type=bool bytes=00;scalar name=pad_h type=int64 bytes=0000000000000000;scalar name=pad_w type=int64 bytes=0000000000000000;scalar name=stride_h type=int64 bytes=0100000000000000;scalar name=stride_w type=int64 bytes=0100000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
				<port id="3" precision="FP32">
					<dim>6</dim>
				</port>
				<port id="4" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="FP32" names="getitem_7">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="848" name="node_view_12" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>6</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_12">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="849" name="ShapeOf_194" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="850" name="Constant_195" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="851" name="Constant_196" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="852" name="Constant_197" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="853" name="Constant_199" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="854" name="node_Shape_15" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_15">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="855" name="node_sym_size_int_212" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_212" />
			</output>
		</layer>
		<layer id="856" name="node_Reshape_301" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_301">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="857" name="ShapeOf_187" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="858" name="Constant_188" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="160" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="859" name="Constant_189" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="72" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="860" name="Constant_190" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="861" name="Constant_192" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="862" name="node_Shape_14" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_14">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="863" name="node_sym_size_int_211" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_211" />
			</output>
		</layer>
		<layer id="864" name="node_Reshape_302" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_302">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="865" name="node_Concat_303" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_303">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="866" name="getitem_6" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_deform_conv2d_v1" description="operand type=float32;operand type=float32;operand type=float32;operand type=float32;operand type=float32;result type=float32 shape=?,6,2,?;scalar name=allow_tf32 type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=dilation_h type=int64 bytes=0100000000000000;scalar name=dilation_w type=int64 bytes=0100000000000000;scalar name=has_bias type=bool bytes=01;scalar name=has_mask type=bool bytes=01;scalar name=pad_h type=int64 bytes=0000000000000000;scalar name=pad_w type=int64 bytes=0000000000000000;scalar name=stride_h type=int64 bytes=0100000000000000;scalar name=stride_w type=int64 bytes=0100000000000000" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>8</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>2</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>1</dim>
				</port>
				<port id="3" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
				<port id="4" precision="FP32">
					<dim>6</dim>
				</port>
				<port id="5" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="6" precision="FP32" names="getitem_6">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="867" name="ShapeOf_173" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="868" name="Constant_174" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="869" name="Constant_175" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="870" name="Constant_176" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="871" name="Constant_178" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="872" name="node_Shape_9" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_9">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="873" name="node_sym_size_int_205" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_205" />
			</output>
		</layer>
		<layer id="874" name="node_Cast_261" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_261" />
			</output>
		</layer>
		<layer id="875" name="node_arange_6" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_6">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="876" name="node_Unsqueeze_775" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_9">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="877" name="ShapeOf_180" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="878" name="Constant_181" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="879" name="Constant_182" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="880" name="Constant_183" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="881" name="Constant_185" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="882" name="node_Shape_10" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_10">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="883" name="node_Concat_278" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_278">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="884" name="node_expand_6" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_6">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="885" name="node_cat_4" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_4">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="886" name="val_673" type="Const" version="opset1">
			<data element_type="i64" shape="2" offset="296" size="16" />
			<output>
				<port id="0" precision="I64" names="val_673">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="887" name="node_Reshape_779" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_10">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="888" name="node_sym_size_int_206" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_206" />
			</output>
		</layer>
		<layer id="889" name="node_mul_128" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_128" />
			</output>
		</layer>
		<layer id="890" name="node_Reshape_284" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_284">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="891" name="node_call_5__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_multiscale_roi_align_v1" description="operand type=float32;operand type=float32;operand type=float32;result type=float32 shape=?,4,2,2;scalar name=aligned type=bool bytes=00;array name=area_bounds type=float64 bytes=000000000000000000000040fdff2f40000000000000f87f;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=ffffffffffffffff;array name=scales type=float64 bytes=000000000000e03f000000000000d03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>3</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="4" precision="FP32" names="getitem_5">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="892" name="node_Concat_292" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_292">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="893" name="view_11" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_11">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="894" name="ShapeOf_159" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="895" name="Constant_160" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="896" name="Constant_161" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="897" name="Constant_162" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="898" name="Constant_164" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="899" name="node_Shape_7" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_7">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="900" name="node_sym_size_int_202" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_202" />
			</output>
		</layer>
		<layer id="901" name="node_Cast_229" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_229" />
			</output>
		</layer>
		<layer id="902" name="node_arange_4" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_4">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="903" name="node_Unsqueeze_766" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_7">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="904" name="ShapeOf_166" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="905" name="Constant_167" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="906" name="Constant_168" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="907" name="Constant_169" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="908" name="Constant_171" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="909" name="node_Shape_8" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_8">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="910" name="node_Concat_246" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_246">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="911" name="node_expand_4" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_4">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="912" name="node_cat_3" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_3">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="913" name="node_Reshape_770" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_7">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="914" name="node_sym_size_int_203" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_203" />
			</output>
		</layer>
		<layer id="915" name="node_mul_98" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_98" />
			</output>
		</layer>
		<layer id="916" name="node_Reshape_252" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_252">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="917" name="node_call_4__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_ps_roi_pool_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,1,2,2;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_4">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="918" name="node_Concat_260" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_260">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="919" name="view_9" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_9">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="920" name="ShapeOf_145" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="921" name="Constant_146" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="922" name="Constant_147" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="923" name="Constant_148" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="924" name="Constant_150" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="925" name="node_Shape_5" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_5">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="926" name="node_sym_size_int_199" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_199" />
			</output>
		</layer>
		<layer id="927" name="node_Cast_197" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_197" />
			</output>
		</layer>
		<layer id="928" name="node_arange_2" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_2">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="929" name="node_Unsqueeze_757" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_5">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="930" name="ShapeOf_152" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="931" name="Constant_153" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="932" name="Constant_154" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="933" name="Constant_155" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="934" name="Constant_157" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="935" name="node_Shape_6" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_6">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="936" name="node_Concat_214" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_214">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="937" name="node_expand_2" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_2">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="938" name="node_cat_2" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_2">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="939" name="node_Reshape_761" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_4">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="940" name="node_sym_size_int_200" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_200" />
			</output>
		</layer>
		<layer id="941" name="node_mul_68" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_68" />
			</output>
		</layer>
		<layer id="942" name="node_Reshape_220" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_220">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="943" name="node_call_3__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_ps_roi_align_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,1,2,2;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=0200000000000000;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_3">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="944" name="node_Concat_228" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_228">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="945" name="view_6" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_6">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="946" name="ShapeOf_131" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="947" name="Constant_132" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="948" name="Constant_133" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="949" name="Constant_134" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="950" name="Constant_136" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="951" name="node_Shape_3" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>4</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_3">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="952" name="node_sym_size_int_195" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_195" />
			</output>
		</layer>
		<layer id="953" name="node_Cast_165" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_165" />
			</output>
		</layer>
		<layer id="954" name="node_arange_1" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange_1">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="955" name="node_Unsqueeze_748" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_3">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="956" name="ShapeOf_138" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="957" name="Constant_139" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="958" name="Constant_140" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="959" name="Constant_141" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="960" name="Constant_143" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="961" name="node_Shape_4" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_4">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="962" name="node_Concat_182" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_182">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="963" name="node_expand_1" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand_1">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="964" name="node_cat_1" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat_1">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="965" name="node_Reshape_752" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_2">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="966" name="node_sym_size_int_197" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_197" />
			</output>
		</layer>
		<layer id="967" name="node_mul_41" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_41" />
			</output>
		</layer>
		<layer id="968" name="node_Reshape_188" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_188">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="969" name="node_call_2__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_roi_pool_values_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,4,2,2;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_2">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="970" name="node_Concat_196" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_196">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="971" name="view_3" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_3">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="972" name="ShapeOf_124" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="973" name="Constant_125" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="974" name="Constant_126" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="975" name="Constant_127" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="976" name="Constant_129" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="977" name="node_Shape_2" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_2">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="978" name="node_sym_size_int_194" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_194" />
			</output>
		</layer>
		<layer id="979" name="node_Reshape_163" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_163">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="980" name="getitem_1" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_roi_align_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,4,2,2;scalar name=aligned type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=ffffffffffffffff;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem_1">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="981" name="ShapeOf_110" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="982" name="Constant_111" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="983" name="Constant_112" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="984" name="Constant_113" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="985" name="Constant_115" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="986" name="node_Shape_0" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_0">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="987" name="node_sym_size_int_191" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_191" />
			</output>
		</layer>
		<layer id="988" name="node_Cast_125" type="Convert" version="opset1">
			<data destination_type="f32" />
			<input>
				<port id="0" precision="I64" />
			</input>
			<output>
				<port id="1" precision="FP32" names="val_125" />
			</output>
		</layer>
		<layer id="989" name="node_arange" type="Range" version="opset4">
			<data output_type="f32" />
			<input>
				<port id="0" precision="FP32" />
				<port id="1" precision="FP32" />
				<port id="2" precision="FP32" />
			</input>
			<output>
				<port id="3" precision="FP32" names="arange">
					<dim>-1</dim>
				</port>
			</output>
		</layer>
		<layer id="990" name="node_Unsqueeze_739" type="Unsqueeze" version="opset1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="unsqueeze_1">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="991" name="ShapeOf_117" type="ShapeOf" version="opset3">
			<data output_type="i64" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="992" name="Constant_118" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="993" name="Constant_119" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="16" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="994" name="Constant_120" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="8" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="995" name="Constant_122" type="Const" version="opset1">
			<data element_type="i64" shape="1" offset="0" size="8" />
			<output>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="996" name="node_Shape_1" type="Slice" version="opset8">
			<input>
				<port id="0" precision="I64">
					<dim>3</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_1">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="997" name="node_Concat_147" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="I64" names="val_147">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="998" name="node_expand" type="Broadcast" version="opset3">
			<data mode="bidirectional" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="expand">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="999" name="node_cat" type="Concat" version="opset1">
			<data axis="2" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="cat">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="1000" name="node_Reshape_743" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="I64">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="1001" name="node_sym_size_int_192" type="Squeeze" version="opset1">
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="1" precision="I64" names="sym_size_int_192" />
			</output>
		</layer>
		<layer id="1002" name="node_mul_12" type="Multiply" version="opset1">
			<data auto_broadcast="numpy" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64" />
			</input>
			<output>
				<port id="2" precision="I64" names="mul_12" />
			</output>
		</layer>
		<layer id="1003" name="node_Reshape_153" type="Reshape" version="opset1">
			<data special_zero="true" />
			<input>
				<port id="0" precision="I64" />
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="I64" names="val_153">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="1004" name="node_call__0" type="XlaOpsCall" version="needs.xla_ops.runtime_library">
			<data target="xla_ops_roi_align_v1" description="operand type=float32;operand type=float32;result type=float32 shape=?,4,2,2;scalar name=aligned type=bool bytes=00;scalar name=channels_last type=bool bytes=00;scalar name=raise_on_bad_index type=bool bytes=01;scalar name=sampling_ratio type=int64 bytes=ffffffffffffffff;scalar name=spatial_scale type=float64 bytes=000000000000e03f" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>4</dim>
					<dim>5</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32" names="getitem">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="1005" name="node_Concat_161" type="Concat" version="opset1">
			<data axis="0" />
			<input>
				<port id="0" precision="I64">
					<dim>1</dim>
				</port>
				<port id="1" precision="I64">
					<dim>1</dim>
				</port>
				<port id="2" precision="I64">
					<dim>1</dim>
				</port>
				<port id="3" precision="I64">
					<dim>1</dim>
				</port>
				<port id="4" precision="I64">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="5" precision="I64" names="val_161">
					<dim>5</dim>
				</port>
			</output>
		</layer>
		<layer id="1006" name="view_1" type="Reshape" version="opset1">
			<data special_zero="false" />
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
				<port id="1" precision="I64">
					<dim>5</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32" names="view_1">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="1007" name="view_1/sink_port_0" type="Result" version="opset1" output_names="view_1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1008" name="getitem_1/sink_port_0" type="Result" version="opset1" output_names="getitem_1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1009" name="view_3/sink_port_0" type="Result" version="opset1" output_names="view_3">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1010" name="view_6/sink_port_0" type="Result" version="opset1" output_names="view_6">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1011" name="view_9/sink_port_0" type="Result" version="opset1" output_names="view_9">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1012" name="view_11/sink_port_0" type="Result" version="opset1" output_names="view_11">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1013" name="getitem_6/sink_port_0" type="Result" version="opset1" output_names="getitem_6">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1014" name="getitem_7/sink_port_0" type="Result" version="opset1" output_names="getitem_7">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1015" name="getitem_8/sink_port_0" type="Result" version="opset1" output_names="getitem_8">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1016" name="getitem_10/sink_port_0" type="Result" version="opset1" output_names="getitem_10">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>7</dim>
				</port>
			</input>
		</layer>
		<layer id="1017" name="view_15/sink_port_0" type="Result" version="opset1" output_names="view_15">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1018" name="getitem_13/sink_port_0" type="Result" version="opset1" output_names="getitem_13">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
		<layer id="1019" name="getitem_14/sink_port_0" type="Result" version="opset1" output_names="getitem_14">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
		<layer id="1020" name="getitem_15/sink_port_0" type="Result" version="opset1" output_names="getitem_15">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1021" name="getitem_19/sink_port_0" type="Result" version="opset1" output_names="getitem_19">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1022" name="slice_13/sink_port_0" type="Result" version="opset1" output_names="slice_13">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1023" name="slice_14/sink_port_0" type="Result" version="opset1" output_names="slice_14">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1024" name="getitem_25/sink_port_0" type="Result" version="opset1" output_names="getitem_25">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
		</layer>
		<layer id="1025" name="view_17/sink_port_0" type="Result" version="opset1" output_names="view_17">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>5</dim>
				</port>
			</input>
		</layer>
		<layer id="1026" name="view_21/sink_port_0" type="Result" version="opset1" output_names="view_21">
			<input>
				<port id="0" precision="I32">
					<dim>-1</dim>
					<dim>6</dim>
					<dim>3</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1027" name="slice_16/sink_port_0" type="Result" version="opset1" output_names="slice_16">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1028" name="slice_17/sink_port_0" type="Result" version="opset1" output_names="slice_17">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1029" name="getitem_32/sink_port_0" type="Result" version="opset1" output_names="getitem_32">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1030" name="getitem_33/sink_port_0" type="Result" version="opset1" output_names="getitem_33">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1031" name="getitem_34/sink_port_0" type="Result" version="opset1" output_names="getitem_34">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1032" name="getitem_35/sink_port_0" type="Result" version="opset1" output_names="getitem_35">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
		<layer id="1033" name="getitem_36/sink_port_0" type="Result" version="opset1" output_names="getitem_36">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1034" name="getitem_37/sink_port_0" type="Result" version="opset1" output_names="getitem_37">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1035" name="getitem_38/sink_port_0" type="Result" version="opset1" output_names="getitem_38">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>2</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1036" name="getitem_40/sink_port_0" type="Result" version="opset1" output_names="getitem_40">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1037" name="getitem_42/sink_port_0" type="Result" version="opset1" output_names="getitem_42">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1038" name="getitem_43/sink_port_0" type="Result" version="opset1" output_names="getitem_43">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1039" name="slice_18/sink_port_0" type="Result" version="opset1" output_names="slice_18">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1040" name="getitem_47/sink_port_0" type="Result" version="opset1" output_names="getitem_47">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>8</dim>
				</port>
			</input>
		</layer>
		<layer id="1041" name="where_1/sink_port_0" type="Result" version="opset1" output_names="where_1">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>9</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
		<layer id="1042" name="getitem_51/sink_port_0" type="Result" version="opset1" output_names="getitem_51">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
		<layer id="1043" name="getitem_52/sink_port_0" type="Result" version="opset1" output_names="getitem_52">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
		<layer id="1044" name="getitem_55/sink_port_0" type="Result" version="opset1" output_names="getitem_55">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1045" name="getitem_56/sink_port_0" type="Result" version="opset1" output_names="getitem_56">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1046" name="getitem_57/sink_port_0" type="Result" version="opset1" output_names="getitem_57">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</input>
		</layer>
		<layer id="1047" name="getitem_58/sink_port_0" type="Result" version="opset1" output_names="getitem_58">
			<input>
				<port id="0" precision="BOOL">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>1</dim>
					<dim>11</dim>
					<dim>13</dim>
				</port>
			</input>
		</layer>
		<layer id="1048" name="view_24/sink_port_0" type="Result" version="opset1" output_names="view_24">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>4</dim>
					<dim>1</dim>
					<dim>2</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1049" name="getitem_60/sink_port_0" type="Result" version="opset1" output_names="getitem_60">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>-1</dim>
					<dim>2</dim>
				</port>
			</input>
		</layer>
		<layer id="1050" name="getitem_61/sink_port_0" type="Result" version="opset1" output_names="getitem_61">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1051" name="slice_21/sink_port_0" type="Result" version="opset1" output_names="slice_21">
			<input>
				<port id="0" precision="I64">
					<dim>-1</dim>
				</port>
			</input>
		</layer>
		<layer id="1052" name="getitem_65/sink_port_0" type="Result" version="opset1" output_names="getitem_65">
			<input>
				<port id="0" precision="FP32">
					<dim>-1</dim>
					<dim>3</dim>
					<dim>2</dim>
					<dim>4</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="1004" to-port="1" />
		<edge from-layer="1" from-port="0" to-layer="981" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="991" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="999" to-port="1" />
		<edge from-layer="2" from-port="0" to-layer="980" to-port="1" />
		<edge from-layer="3" from-port="0" to-layer="972" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="980" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="946" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="969" to-port="1" />
		<edge from-layer="5" from-port="0" to-layer="956" to-port="0" />
		<edge from-layer="5" from-port="0" to-layer="964" to-port="1" />
		<edge from-layer="6" from-port="0" to-layer="943" to-port="1" />
		<edge from-layer="7" from-port="0" to-layer="920" to-port="0" />
		<edge from-layer="7" from-port="0" to-layer="930" to-port="0" />
		<edge from-layer="7" from-port="0" to-layer="938" to-port="1" />
		<edge from-layer="8" from-port="0" to-layer="917" to-port="1" />
		<edge from-layer="9" from-port="0" to-layer="912" to-port="1" />
		<edge from-layer="9" from-port="0" to-layer="894" to-port="0" />
		<edge from-layer="9" from-port="0" to-layer="904" to-port="0" />
		<edge from-layer="10" from-port="0" to-layer="891" to-port="1" />
		<edge from-layer="11" from-port="0" to-layer="867" to-port="0" />
		<edge from-layer="11" from-port="0" to-layer="885" to-port="1" />
		<edge from-layer="11" from-port="0" to-layer="877" to-port="0" />
		<edge from-layer="12" from-port="0" to-layer="891" to-port="2" />
		<edge from-layer="13" from-port="0" to-layer="866" to-port="0" />
		<edge from-layer="14" from-port="0" to-layer="866" to-port="1" />
		<edge from-layer="14" from-port="0" to-layer="857" to-port="0" />
		<edge from-layer="15" from-port="0" to-layer="848" to-port="0" />
		<edge from-layer="16" from-port="0" to-layer="866" to-port="4" />
		<edge from-layer="17" from-port="0" to-layer="849" to-port="0" />
		<edge from-layer="17" from-port="0" to-layer="866" to-port="3" />
		<edge from-layer="18" from-port="0" to-layer="847" to-port="0" />
		<edge from-layer="18" from-port="0" to-layer="830" to-port="0" />
		<edge from-layer="19" from-port="0" to-layer="847" to-port="1" />
		<edge from-layer="19" from-port="0" to-layer="838" to-port="0" />
		<edge from-layer="20" from-port="0" to-layer="827" to-port="0" />
		<edge from-layer="21" from-port="0" to-layer="824" to-port="0" />
		<edge from-layer="21" from-port="0" to-layer="815" to-port="0" />
		<edge from-layer="21" from-port="0" to-layer="807" to-port="0" />
		<edge from-layer="22" from-port="0" to-layer="824" to-port="1" />
		<edge from-layer="23" from-port="0" to-layer="805" to-port="0" />
		<edge from-layer="24" from-port="0" to-layer="805" to-port="1" />
		<edge from-layer="25" from-port="0" to-layer="805" to-port="2" />
		<edge from-layer="26" from-port="0" to-layer="796" to-port="0" />
		<edge from-layer="26" from-port="0" to-layer="805" to-port="3" />
		<edge from-layer="27" from-port="0" to-layer="793" to-port="1" />
		<edge from-layer="28" from-port="0" to-layer="770" to-port="0" />
		<edge from-layer="28" from-port="0" to-layer="780" to-port="0" />
		<edge from-layer="28" from-port="0" to-layer="788" to-port="1" />
		<edge from-layer="29" from-port="0" to-layer="769" to-port="0" />
		<edge from-layer="30" from-port="0" to-layer="769" to-port="1" />
		<edge from-layer="31" from-port="0" to-layer="769" to-port="2" />
		<edge from-layer="31" from-port="0" to-layer="760" to-port="0" />
		<edge from-layer="31" from-port="0" to-layer="752" to-port="0" />
		<edge from-layer="32" from-port="0" to-layer="751" to-port="0" />
		<edge from-layer="32" from-port="0" to-layer="742" to-port="0" />
		<edge from-layer="33" from-port="0" to-layer="751" to-port="1" />
		<edge from-layer="33" from-port="0" to-layer="734" to-port="0" />
		<edge from-layer="34" from-port="0" to-layer="732" to-port="0" />
		<edge from-layer="35" from-port="0" to-layer="732" to-port="1" />
		<edge from-layer="35" from-port="0" to-layer="723" to-port="0" />
		<edge from-layer="35" from-port="0" to-layer="715" to-port="0" />
		<edge from-layer="36" from-port="0" to-layer="732" to-port="2" />
		<edge from-layer="37" from-port="0" to-layer="714" to-port="0" />
		<edge from-layer="38" from-port="0" to-layer="697" to-port="0" />
		<edge from-layer="38" from-port="0" to-layer="705" to-port="0" />
		<edge from-layer="38" from-port="0" to-layer="714" to-port="1" />
		<edge from-layer="39" from-port="0" to-layer="689" to-port="0" />
		<edge from-layer="40" from-port="0" to-layer="681" to-port="0" />
		<edge from-layer="40" from-port="0" to-layer="689" to-port="1" />
		<edge from-layer="41" from-port="0" to-layer="664" to-port="0" />
		<edge from-layer="41" from-port="0" to-layer="673" to-port="0" />
		<edge from-layer="42" from-port="0" to-layer="673" to-port="1" />
		<edge from-layer="43" from-port="0" to-layer="663" to-port="0" />
		<edge from-layer="43" from-port="0" to-layer="655" to-port="0" />
		<edge from-layer="44" from-port="0" to-layer="663" to-port="1" />
		<edge from-layer="45" from-port="0" to-layer="635" to-port="0" />
		<edge from-layer="45" from-port="0" to-layer="636" to-port="0" />
		<edge from-layer="45" from-port="0" to-layer="643" to-port="0" />
		<edge from-layer="46" from-port="0" to-layer="652" to-port="1" />
		<edge from-layer="47" from-port="0" to-layer="652" to-port="2" />
		<edge from-layer="48" from-port="0" to-layer="603" to-port="0" />
		<edge from-layer="48" from-port="0" to-layer="610" to-port="0" />
		<edge from-layer="48" from-port="0" to-layer="617" to-port="0" />
		<edge from-layer="49" from-port="0" to-layer="619" to-port="0" />
		<edge from-layer="50" from-port="0" to-layer="628" to-port="2" />
		<edge from-layer="51" from-port="0" to-layer="595" to-port="0" />
		<edge from-layer="52" from-port="0" to-layer="595" to-port="1" />
		<edge from-layer="52" from-port="0" to-layer="587" to-port="0" />
		<edge from-layer="53" from-port="0" to-layer="579" to-port="0" />
		<edge from-layer="53" from-port="0" to-layer="571" to-port="0" />
		<edge from-layer="54" from-port="0" to-layer="579" to-port="1" />
		<edge from-layer="55" from-port="0" to-layer="579" to-port="2" />
		<edge from-layer="56" from-port="0" to-layer="569" to-port="0" />
		<edge from-layer="56" from-port="0" to-layer="560" to-port="0" />
		<edge from-layer="57" from-port="0" to-layer="552" to-port="0" />
		<edge from-layer="57" from-port="0" to-layer="569" to-port="1" />
		<edge from-layer="58" from-port="0" to-layer="551" to-port="0" />
		<edge from-layer="59" from-port="0" to-layer="551" to-port="1" />
		<edge from-layer="59" from-port="0" to-layer="542" to-port="0" />
		<edge from-layer="59" from-port="0" to-layer="534" to-port="0" />
		<edge from-layer="60" from-port="0" to-layer="533" to-port="0" />
		<edge from-layer="60" from-port="0" to-layer="516" to-port="0" />
		<edge from-layer="60" from-port="0" to-layer="524" to-port="0" />
		<edge from-layer="61" from-port="0" to-layer="533" to-port="1" />
		<edge from-layer="62" from-port="0" to-layer="515" to-port="0" />
		<edge from-layer="63" from-port="0" to-layer="498" to-port="0" />
		<edge from-layer="63" from-port="0" to-layer="515" to-port="1" />
		<edge from-layer="64" from-port="0" to-layer="515" to-port="2" />
		<edge from-layer="64" from-port="0" to-layer="506" to-port="0" />
		<edge from-layer="65" from-port="0" to-layer="497" to-port="0" />
		<edge from-layer="65" from-port="0" to-layer="480" to-port="0" />
		<edge from-layer="66" from-port="0" to-layer="497" to-port="1" />
		<edge from-layer="66" from-port="0" to-layer="488" to-port="0" />
		<edge from-layer="67" from-port="0" to-layer="479" to-port="0" />
		<edge from-layer="68" from-port="0" to-layer="470" to-port="0" />
		<edge from-layer="68" from-port="0" to-layer="479" to-port="1" />
		<edge from-layer="68" from-port="0" to-layer="462" to-port="0" />
		<edge from-layer="69" from-port="0" to-layer="444" to-port="0" />
		<edge from-layer="69" from-port="0" to-layer="461" to-port="0" />
		<edge from-layer="70" from-port="0" to-layer="452" to-port="0" />
		<edge from-layer="70" from-port="0" to-layer="461" to-port="1" />
		<edge from-layer="71" from-port="0" to-layer="423" to-port="0" />
		<edge from-layer="71" from-port="0" to-layer="431" to-port="0" />
		<edge from-layer="71" from-port="0" to-layer="442" to-port="0" />
		<edge from-layer="72" from-port="0" to-layer="442" to-port="1" />
		<edge from-layer="73" from-port="0" to-layer="422" to-port="0" />
		<edge from-layer="73" from-port="0" to-layer="405" to-port="0" />
		<edge from-layer="73" from-port="0" to-layer="413" to-port="0" />
		<edge from-layer="74" from-port="0" to-layer="422" to-port="1" />
		<edge from-layer="75" from-port="0" to-layer="386" to-port="0" />
		<edge from-layer="75" from-port="0" to-layer="394" to-port="0" />
		<edge from-layer="75" from-port="0" to-layer="403" to-port="0" />
		<edge from-layer="76" from-port="0" to-layer="403" to-port="1" />
		<edge from-layer="77" from-port="0" to-layer="378" to-port="0" />
		<edge from-layer="77" from-port="0" to-layer="370" to-port="0" />
		<edge from-layer="78" from-port="0" to-layer="378" to-port="1" />
		<edge from-layer="79" from-port="0" to-layer="369" to-port="0" />
		<edge from-layer="79" from-port="0" to-layer="350" to-port="0" />
		<edge from-layer="80" from-port="0" to-layer="369" to-port="1" />
		<edge from-layer="80" from-port="0" to-layer="360" to-port="0" />
		<edge from-layer="81" from-port="0" to-layer="369" to-port="2" />
		<edge from-layer="82" from-port="0" to-layer="357" to-port="0" />
		<edge from-layer="83" from-port="0" to-layer="319" to-port="0" />
		<edge from-layer="83" from-port="0" to-layer="318" to-port="0" />
		<edge from-layer="84" from-port="0" to-layer="328" to-port="1" />
		<edge from-layer="85" from-port="0" to-layer="308" to-port="0" />
		<edge from-layer="85" from-port="0" to-layer="316" to-port="0" />
		<edge from-layer="86" from-port="0" to-layer="316" to-port="1" />
		<edge from-layer="87" from-port="0" to-layer="289" to-port="0" />
		<edge from-layer="87" from-port="0" to-layer="306" to-port="0" />
		<edge from-layer="88" from-port="0" to-layer="297" to-port="0" />
		<edge from-layer="88" from-port="0" to-layer="306" to-port="1" />
		<edge from-layer="89" from-port="0" to-layer="288" to-port="0" />
		<edge from-layer="89" from-port="0" to-layer="271" to-port="0" />
		<edge from-layer="90" from-port="0" to-layer="288" to-port="1" />
		<edge from-layer="90" from-port="0" to-layer="279" to-port="0" />
		<edge from-layer="91" from-port="0" to-layer="288" to-port="2" />
		<edge from-layer="92" from-port="0" to-layer="270" to-port="0" />
		<edge from-layer="92" from-port="0" to-layer="261" to-port="0" />
		<edge from-layer="92" from-port="0" to-layer="253" to-port="0" />
		<edge from-layer="93" from-port="0" to-layer="270" to-port="1" />
		<edge from-layer="94" from-port="0" to-layer="235" to-port="0" />
		<edge from-layer="94" from-port="0" to-layer="243" to-port="0" />
		<edge from-layer="94" from-port="0" to-layer="252" to-port="0" />
		<edge from-layer="95" from-port="0" to-layer="252" to-port="1" />
		<edge from-layer="96" from-port="0" to-layer="233" to-port="0" />
		<edge from-layer="96" from-port="0" to-layer="224" to-port="0" />
		<edge from-layer="96" from-port="0" to-layer="216" to-port="0" />
		<edge from-layer="97" from-port="0" to-layer="233" to-port="1" />
		<edge from-layer="98" from-port="0" to-layer="211" to-port="1" />
		<edge from-layer="98" from-port="0" to-layer="185" to-port="0" />
		<edge from-layer="99" from-port="0" to-layer="205" to-port="1" />
		<edge from-layer="99" from-port="0" to-layer="197" to-port="0" />
		<edge from-layer="100" from-port="0" to-layer="183" to-port="0" />
		<edge from-layer="100" from-port="0" to-layer="174" to-port="0" />
		<edge from-layer="100" from-port="0" to-layer="166" to-port="0" />
		<edge from-layer="101" from-port="0" to-layer="183" to-port="1" />
		<edge from-layer="102" from-port="0" to-layer="147" to-port="0" />
		<edge from-layer="102" from-port="0" to-layer="155" to-port="0" />
		<edge from-layer="102" from-port="0" to-layer="164" to-port="0" />
		<edge from-layer="103" from-port="0" to-layer="164" to-port="1" />
		<edge from-layer="104" from-port="0" to-layer="164" to-port="2" />
		<edge from-layer="105" from-port="0" to-layer="136" to-port="0" />
		<edge from-layer="105" from-port="0" to-layer="128" to-port="0" />
		<edge from-layer="106" from-port="0" to-layer="136" to-port="1" />
		<edge from-layer="107" from-port="0" to-layer="127" to-port="0" />
		<edge from-layer="107" from-port="0" to-layer="118" to-port="0" />
		<edge from-layer="107" from-port="0" to-layer="109" to-port="0" />
		<edge from-layer="108" from-port="0" to-layer="127" to-port="1" />
		<edge from-layer="109" from-port="1" to-layer="114" to-port="0" />
		<edge from-layer="110" from-port="0" to-layer="114" to-port="1" />
		<edge from-layer="111" from-port="0" to-layer="114" to-port="2" />
		<edge from-layer="112" from-port="0" to-layer="114" to-port="3" />
		<edge from-layer="113" from-port="0" to-layer="114" to-port="4" />
		<edge from-layer="114" from-port="5" to-layer="115" to-port="0" />
		<edge from-layer="115" from-port="1" to-layer="117" to-port="0" />
		<edge from-layer="116" from-port="0" to-layer="1003" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="505" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="401" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="356" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="356" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="359" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="367" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="286" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="997" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="513" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="135" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="962" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="315" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="117" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="487" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="495" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="477" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="326" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="296" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="377" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="469" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="459" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="451" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="304" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="412" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="125" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="420" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="393" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="430" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="440" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="385" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="621" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="662" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="822" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="651" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="181" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="837" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="845" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="242" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="626" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="814" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="173" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="856" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="616" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="979" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="864" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="250" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="741" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="602" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="231" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="803" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="671" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="792" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="680" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="786" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="688" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="223" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="767" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="203" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="696" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="759" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="704" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="712" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="749" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="146" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="154" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="567" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="916" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="214" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="559" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="918" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="268" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="936" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="549" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="722" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="541" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="942" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="944" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="730" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="531" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="968" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="278" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="523" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="910" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="594" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="586" to-port="3" />
		<edge from-layer="116" from-port="0" to-layer="883" to-port="2" />
		<edge from-layer="116" from-port="0" to-layer="162" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="890" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="578" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="260" to-port="1" />
		<edge from-layer="116" from-port="0" to-layer="210" to-port="1" />
		<edge from-layer="117" from-port="2" to-layer="126" to-port="3" />
		<edge from-layer="117" from-port="2" to-layer="126" to-port="2" />
		<edge from-layer="117" from-port="2" to-layer="126" to-port="1" />
		<edge from-layer="117" from-port="2" to-layer="126" to-port="0" />
		<edge from-layer="117" from-port="2" to-layer="126" to-port="4" />
		<edge from-layer="118" from-port="1" to-layer="123" to-port="0" />
		<edge from-layer="119" from-port="0" to-layer="123" to-port="1" />
		<edge from-layer="120" from-port="0" to-layer="123" to-port="2" />
		<edge from-layer="121" from-port="0" to-layer="123" to-port="3" />
		<edge from-layer="122" from-port="0" to-layer="123" to-port="4" />
		<edge from-layer="123" from-port="5" to-layer="124" to-port="0" />
		<edge from-layer="124" from-port="1" to-layer="125" to-port="0" />
		<edge from-layer="125" from-port="2" to-layer="126" to-port="5" />
		<edge from-layer="126" from-port="6" to-layer="127" to-port="2" />
		<edge from-layer="127" from-port="3" to-layer="1052" to-port="0" />
		<edge from-layer="128" from-port="1" to-layer="133" to-port="0" />
		<edge from-layer="129" from-port="0" to-layer="133" to-port="1" />
		<edge from-layer="130" from-port="0" to-layer="133" to-port="2" />
		<edge from-layer="131" from-port="0" to-layer="133" to-port="3" />
		<edge from-layer="132" from-port="0" to-layer="133" to-port="4" />
		<edge from-layer="133" from-port="5" to-layer="134" to-port="0" />
		<edge from-layer="134" from-port="1" to-layer="135" to-port="0" />
		<edge from-layer="135" from-port="2" to-layer="136" to-port="2" />
		<edge from-layer="136" from-port="3" to-layer="137" to-port="0" />
		<edge from-layer="136" from-port="4" to-layer="139" to-port="0" />
		<edge from-layer="137" from-port="1" to-layer="146" to-port="0" />
		<edge from-layer="138" from-port="0" to-layer="696" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="146" to-port="1" />
		<edge from-layer="138" from-port="0" to-layer="146" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="696" to-port="1" />
		<edge from-layer="138" from-port="0" to-layer="680" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="680" to-port="1" />
		<edge from-layer="138" from-port="0" to-layer="602" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="602" to-port="1" />
		<edge from-layer="138" from-port="0" to-layer="586" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="586" to-port="1" />
		<edge from-layer="138" from-port="0" to-layer="385" to-port="4" />
		<edge from-layer="138" from-port="0" to-layer="385" to-port="1" />
		<edge from-layer="139" from-port="1" to-layer="141" to-port="0" />
		<edge from-layer="140" from-port="0" to-layer="582" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="676" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="695" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="141" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="692" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="585" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="346" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="345" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="679" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="598" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="145" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="381" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="631" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="601" to-port="1" />
		<edge from-layer="140" from-port="0" to-layer="384" to-port="1" />
		<edge from-layer="141" from-port="2" to-layer="144" to-port="0" />
		<edge from-layer="142" from-port="0" to-layer="584" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="339" to-port="0" />
		<edge from-layer="142" from-port="0" to-layer="694" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="337" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="144" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="330" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="600" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="678" to-port="1" />
		<edge from-layer="142" from-port="0" to-layer="383" to-port="1" />
		<edge from-layer="143" from-port="0" to-layer="144" to-port="2" />
		<edge from-layer="144" from-port="3" to-layer="145" to-port="0" />
		<edge from-layer="145" from-port="2" to-layer="146" to-port="2" />
		<edge from-layer="146" from-port="5" to-layer="1051" to-port="0" />
		<edge from-layer="147" from-port="1" to-layer="152" to-port="0" />
		<edge from-layer="148" from-port="0" to-layer="152" to-port="1" />
		<edge from-layer="149" from-port="0" to-layer="152" to-port="2" />
		<edge from-layer="150" from-port="0" to-layer="152" to-port="3" />
		<edge from-layer="151" from-port="0" to-layer="152" to-port="4" />
		<edge from-layer="152" from-port="5" to-layer="153" to-port="0" />
		<edge from-layer="153" from-port="1" to-layer="154" to-port="0" />
		<edge from-layer="154" from-port="2" to-layer="163" to-port="0" />
		<edge from-layer="154" from-port="2" to-layer="163" to-port="2" />
		<edge from-layer="155" from-port="1" to-layer="160" to-port="0" />
		<edge from-layer="156" from-port="0" to-layer="160" to-port="1" />
		<edge from-layer="157" from-port="0" to-layer="160" to-port="2" />
		<edge from-layer="158" from-port="0" to-layer="160" to-port="3" />
		<edge from-layer="159" from-port="0" to-layer="160" to-port="4" />
		<edge from-layer="160" from-port="5" to-layer="161" to-port="0" />
		<edge from-layer="161" from-port="1" to-layer="162" to-port="0" />
		<edge from-layer="162" from-port="2" to-layer="163" to-port="1" />
		<edge from-layer="163" from-port="3" to-layer="164" to-port="3" />
		<edge from-layer="164" from-port="4" to-layer="165" to-port="0" />
		<edge from-layer="165" from-port="1" to-layer="1050" to-port="0" />
		<edge from-layer="166" from-port="1" to-layer="171" to-port="0" />
		<edge from-layer="167" from-port="0" to-layer="171" to-port="1" />
		<edge from-layer="168" from-port="0" to-layer="171" to-port="2" />
		<edge from-layer="169" from-port="0" to-layer="171" to-port="3" />
		<edge from-layer="170" from-port="0" to-layer="171" to-port="4" />
		<edge from-layer="171" from-port="5" to-layer="172" to-port="0" />
		<edge from-layer="172" from-port="1" to-layer="173" to-port="0" />
		<edge from-layer="173" from-port="2" to-layer="182" to-port="0" />
		<edge from-layer="174" from-port="1" to-layer="179" to-port="0" />
		<edge from-layer="175" from-port="0" to-layer="179" to-port="1" />
		<edge from-layer="176" from-port="0" to-layer="179" to-port="2" />
		<edge from-layer="177" from-port="0" to-layer="179" to-port="3" />
		<edge from-layer="178" from-port="0" to-layer="179" to-port="4" />
		<edge from-layer="179" from-port="5" to-layer="180" to-port="0" />
		<edge from-layer="180" from-port="1" to-layer="181" to-port="0" />
		<edge from-layer="181" from-port="2" to-layer="182" to-port="1" />
		<edge from-layer="182" from-port="2" to-layer="183" to-port="2" />
		<edge from-layer="183" from-port="3" to-layer="1049" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="954" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="875" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="778" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="349" to-port="2" />
		<edge from-layer="184" from-port="0" to-layer="989" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="902" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="928" to-port="0" />
		<edge from-layer="184" from-port="0" to-layer="194" to-port="0" />
		<edge from-layer="185" from-port="1" to-layer="190" to-port="0" />
		<edge from-layer="186" from-port="0" to-layer="190" to-port="1" />
		<edge from-layer="187" from-port="0" to-layer="190" to-port="2" />
		<edge from-layer="188" from-port="0" to-layer="190" to-port="3" />
		<edge from-layer="189" from-port="0" to-layer="190" to-port="4" />
		<edge from-layer="190" from-port="5" to-layer="214" to-port="0" />
		<edge from-layer="190" from-port="5" to-layer="191" to-port="0" />
		<edge from-layer="190" from-port="5" to-layer="203" to-port="0" />
		<edge from-layer="191" from-port="1" to-layer="209" to-port="0" />
		<edge from-layer="191" from-port="1" to-layer="192" to-port="0" />
		<edge from-layer="192" from-port="1" to-layer="194" to-port="1" />
		<edge from-layer="193" from-port="0" to-layer="875" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="928" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="778" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="989" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="194" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="902" to-port="2" />
		<edge from-layer="193" from-port="0" to-layer="954" to-port="2" />
		<edge from-layer="194" from-port="3" to-layer="196" to-port="0" />
		<edge from-layer="195" from-port="0" to-layer="990" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="929" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="876" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="779" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="903" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="196" to-port="1" />
		<edge from-layer="195" from-port="0" to-layer="955" to-port="1" />
		<edge from-layer="196" from-port="2" to-layer="204" to-port="0" />
		<edge from-layer="197" from-port="1" to-layer="202" to-port="0" />
		<edge from-layer="198" from-port="0" to-layer="202" to-port="1" />
		<edge from-layer="199" from-port="0" to-layer="202" to-port="2" />
		<edge from-layer="200" from-port="0" to-layer="202" to-port="3" />
		<edge from-layer="201" from-port="0" to-layer="202" to-port="4" />
		<edge from-layer="202" from-port="5" to-layer="208" to-port="0" />
		<edge from-layer="202" from-port="5" to-layer="214" to-port="1" />
		<edge from-layer="202" from-port="5" to-layer="203" to-port="1" />
		<edge from-layer="203" from-port="3" to-layer="204" to-port="1" />
		<edge from-layer="204" from-port="2" to-layer="205" to-port="0" />
		<edge from-layer="205" from-port="2" to-layer="207" to-port="0" />
		<edge from-layer="206" from-port="0" to-layer="207" to-port="1" />
		<edge from-layer="207" from-port="2" to-layer="211" to-port="0" />
		<edge from-layer="208" from-port="1" to-layer="209" to-port="1" />
		<edge from-layer="209" from-port="2" to-layer="210" to-port="0" />
		<edge from-layer="210" from-port="2" to-layer="211" to-port="2" />
		<edge from-layer="211" from-port="3" to-layer="215" to-port="0" />
		<edge from-layer="212" from-port="0" to-layer="794" to-port="2" />
		<edge from-layer="212" from-port="0" to-layer="970" to-port="2" />
		<edge from-layer="212" from-port="0" to-layer="1005" to-port="2" />
		<edge from-layer="212" from-port="0" to-layer="214" to-port="2" />
		<edge from-layer="212" from-port="0" to-layer="892" to-port="2" />
		<edge from-layer="212" from-port="0" to-layer="616" to-port="1" />
		<edge from-layer="213" from-port="0" to-layer="794" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="318" to-port="1" />
		<edge from-layer="213" from-port="0" to-layer="794" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="892" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="331" to-port="1" />
		<edge from-layer="213" from-port="0" to-layer="1005" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="1005" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="970" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="970" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="944" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="944" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="214" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="918" to-port="4" />
		<edge from-layer="213" from-port="0" to-layer="918" to-port="3" />
		<edge from-layer="213" from-port="0" to-layer="214" to-port="5" />
		<edge from-layer="213" from-port="0" to-layer="892" to-port="4" />
		<edge from-layer="214" from-port="6" to-layer="215" to-port="1" />
		<edge from-layer="215" from-port="2" to-layer="1048" to-port="0" />
		<edge from-layer="216" from-port="1" to-layer="221" to-port="0" />
		<edge from-layer="217" from-port="0" to-layer="221" to-port="1" />
		<edge from-layer="218" from-port="0" to-layer="221" to-port="2" />
		<edge from-layer="219" from-port="0" to-layer="221" to-port="3" />
		<edge from-layer="220" from-port="0" to-layer="221" to-port="4" />
		<edge from-layer="221" from-port="5" to-layer="222" to-port="0" />
		<edge from-layer="222" from-port="1" to-layer="223" to-port="0" />
		<edge from-layer="223" from-port="2" to-layer="232" to-port="0" />
		<edge from-layer="224" from-port="1" to-layer="229" to-port="0" />
		<edge from-layer="225" from-port="0" to-layer="229" to-port="1" />
		<edge from-layer="226" from-port="0" to-layer="229" to-port="2" />
		<edge from-layer="227" from-port="0" to-layer="229" to-port="3" />
		<edge from-layer="228" from-port="0" to-layer="229" to-port="4" />
		<edge from-layer="229" from-port="5" to-layer="230" to-port="0" />
		<edge from-layer="230" from-port="1" to-layer="231" to-port="0" />
		<edge from-layer="231" from-port="2" to-layer="232" to-port="1" />
		<edge from-layer="232" from-port="2" to-layer="233" to-port="2" />
		<edge from-layer="233" from-port="3" to-layer="234" to-port="0" />
		<edge from-layer="234" from-port="1" to-layer="1047" to-port="0" />
		<edge from-layer="235" from-port="1" to-layer="240" to-port="0" />
		<edge from-layer="236" from-port="0" to-layer="240" to-port="1" />
		<edge from-layer="237" from-port="0" to-layer="240" to-port="2" />
		<edge from-layer="238" from-port="0" to-layer="240" to-port="3" />
		<edge from-layer="239" from-port="0" to-layer="240" to-port="4" />
		<edge from-layer="240" from-port="5" to-layer="241" to-port="0" />
		<edge from-layer="241" from-port="1" to-layer="242" to-port="0" />
		<edge from-layer="242" from-port="2" to-layer="251" to-port="0" />
		<edge from-layer="243" from-port="1" to-layer="248" to-port="0" />
		<edge from-layer="244" from-port="0" to-layer="248" to-port="1" />
		<edge from-layer="245" from-port="0" to-layer="248" to-port="2" />
		<edge from-layer="246" from-port="0" to-layer="248" to-port="3" />
		<edge from-layer="247" from-port="0" to-layer="248" to-port="4" />
		<edge from-layer="248" from-port="5" to-layer="249" to-port="0" />
		<edge from-layer="249" from-port="1" to-layer="250" to-port="0" />
		<edge from-layer="250" from-port="2" to-layer="251" to-port="1" />
		<edge from-layer="251" from-port="2" to-layer="252" to-port="2" />
		<edge from-layer="252" from-port="3" to-layer="1046" to-port="0" />
		<edge from-layer="253" from-port="1" to-layer="258" to-port="0" />
		<edge from-layer="254" from-port="0" to-layer="258" to-port="1" />
		<edge from-layer="255" from-port="0" to-layer="258" to-port="2" />
		<edge from-layer="256" from-port="0" to-layer="258" to-port="3" />
		<edge from-layer="257" from-port="0" to-layer="258" to-port="4" />
		<edge from-layer="258" from-port="5" to-layer="259" to-port="0" />
		<edge from-layer="259" from-port="1" to-layer="260" to-port="0" />
		<edge from-layer="260" from-port="2" to-layer="269" to-port="0" />
		<edge from-layer="261" from-port="1" to-layer="266" to-port="0" />
		<edge from-layer="262" from-port="0" to-layer="266" to-port="1" />
		<edge from-layer="263" from-port="0" to-layer="266" to-port="2" />
		<edge from-layer="264" from-port="0" to-layer="266" to-port="3" />
		<edge from-layer="265" from-port="0" to-layer="266" to-port="4" />
		<edge from-layer="266" from-port="5" to-layer="267" to-port="0" />
		<edge from-layer="267" from-port="1" to-layer="268" to-port="0" />
		<edge from-layer="268" from-port="2" to-layer="269" to-port="1" />
		<edge from-layer="269" from-port="2" to-layer="270" to-port="2" />
		<edge from-layer="270" from-port="3" to-layer="1045" to-port="0" />
		<edge from-layer="271" from-port="1" to-layer="276" to-port="0" />
		<edge from-layer="272" from-port="0" to-layer="276" to-port="1" />
		<edge from-layer="273" from-port="0" to-layer="276" to-port="2" />
		<edge from-layer="274" from-port="0" to-layer="276" to-port="3" />
		<edge from-layer="275" from-port="0" to-layer="276" to-port="4" />
		<edge from-layer="276" from-port="5" to-layer="277" to-port="0" />
		<edge from-layer="277" from-port="1" to-layer="278" to-port="0" />
		<edge from-layer="278" from-port="2" to-layer="287" to-port="2" />
		<edge from-layer="278" from-port="2" to-layer="287" to-port="0" />
		<edge from-layer="279" from-port="1" to-layer="284" to-port="0" />
		<edge from-layer="280" from-port="0" to-layer="284" to-port="1" />
		<edge from-layer="281" from-port="0" to-layer="284" to-port="2" />
		<edge from-layer="282" from-port="0" to-layer="284" to-port="3" />
		<edge from-layer="283" from-port="0" to-layer="284" to-port="4" />
		<edge from-layer="284" from-port="5" to-layer="285" to-port="0" />
		<edge from-layer="285" from-port="1" to-layer="286" to-port="0" />
		<edge from-layer="286" from-port="2" to-layer="287" to-port="1" />
		<edge from-layer="286" from-port="2" to-layer="287" to-port="3" />
		<edge from-layer="287" from-port="4" to-layer="288" to-port="3" />
		<edge from-layer="288" from-port="5" to-layer="1044" to-port="0" />
		<edge from-layer="289" from-port="1" to-layer="294" to-port="0" />
		<edge from-layer="290" from-port="0" to-layer="294" to-port="1" />
		<edge from-layer="291" from-port="0" to-layer="294" to-port="2" />
		<edge from-layer="292" from-port="0" to-layer="294" to-port="3" />
		<edge from-layer="293" from-port="0" to-layer="294" to-port="4" />
		<edge from-layer="294" from-port="5" to-layer="295" to-port="0" />
		<edge from-layer="295" from-port="1" to-layer="296" to-port="0" />
		<edge from-layer="296" from-port="2" to-layer="305" to-port="2" />
		<edge from-layer="296" from-port="2" to-layer="305" to-port="0" />
		<edge from-layer="297" from-port="1" to-layer="302" to-port="0" />
		<edge from-layer="298" from-port="0" to-layer="302" to-port="1" />
		<edge from-layer="299" from-port="0" to-layer="302" to-port="2" />
		<edge from-layer="300" from-port="0" to-layer="302" to-port="3" />
		<edge from-layer="301" from-port="0" to-layer="302" to-port="4" />
		<edge from-layer="302" from-port="5" to-layer="303" to-port="0" />
		<edge from-layer="303" from-port="1" to-layer="304" to-port="0" />
		<edge from-layer="304" from-port="2" to-layer="305" to-port="3" />
		<edge from-layer="304" from-port="2" to-layer="305" to-port="1" />
		<edge from-layer="305" from-port="4" to-layer="306" to-port="2" />
		<edge from-layer="306" from-port="3" to-layer="307" to-port="0" />
		<edge from-layer="307" from-port="1" to-layer="1043" to-port="0" />
		<edge from-layer="308" from-port="1" to-layer="313" to-port="0" />
		<edge from-layer="309" from-port="0" to-layer="313" to-port="1" />
		<edge from-layer="310" from-port="0" to-layer="313" to-port="2" />
		<edge from-layer="311" from-port="0" to-layer="313" to-port="3" />
		<edge from-layer="312" from-port="0" to-layer="313" to-port="4" />
		<edge from-layer="313" from-port="5" to-layer="314" to-port="0" />
		<edge from-layer="314" from-port="1" to-layer="315" to-port="0" />
		<edge from-layer="315" from-port="2" to-layer="316" to-port="2" />
		<edge from-layer="316" from-port="3" to-layer="317" to-port="0" />
		<edge from-layer="317" from-port="1" to-layer="1042" to-port="0" />
		<edge from-layer="318" from-port="2" to-layer="328" to-port="0" />
		<edge from-layer="318" from-port="2" to-layer="335" to-port="0" />
		<edge from-layer="319" from-port="1" to-layer="324" to-port="0" />
		<edge from-layer="320" from-port="0" to-layer="324" to-port="1" />
		<edge from-layer="321" from-port="0" to-layer="324" to-port="2" />
		<edge from-layer="322" from-port="0" to-layer="324" to-port="3" />
		<edge from-layer="323" from-port="0" to-layer="324" to-port="4" />
		<edge from-layer="324" from-port="5" to-layer="325" to-port="0" />
		<edge from-layer="325" from-port="1" to-layer="339" to-port="1" />
		<edge from-layer="325" from-port="1" to-layer="326" to-port="0" />
		<edge from-layer="326" from-port="2" to-layer="327" to-port="0" />
		<edge from-layer="326" from-port="2" to-layer="327" to-port="1" />
		<edge from-layer="326" from-port="2" to-layer="327" to-port="2" />
		<edge from-layer="327" from-port="3" to-layer="328" to-port="2" />
		<edge from-layer="328" from-port="3" to-layer="329" to-port="0" />
		<edge from-layer="329" from-port="1" to-layer="342" to-port="1" />
		<edge from-layer="329" from-port="1" to-layer="346" to-port="0" />
		<edge from-layer="329" from-port="1" to-layer="330" to-port="0" />
		<edge from-layer="330" from-port="2" to-layer="331" to-port="0" />
		<edge from-layer="331" from-port="2" to-layer="349" to-port="0" />
		<edge from-layer="332" from-port="0" to-layer="335" to-port="1" />
		<edge from-layer="333" from-port="0" to-layer="335" to-port="2" />
		<edge from-layer="334" from-port="0" to-layer="335" to-port="3" />
		<edge from-layer="335" from-port="4" to-layer="337" to-port="0" />
		<edge from-layer="336" from-port="0" to-layer="337" to-port="2" />
		<edge from-layer="337" from-port="3" to-layer="348" to-port="0" />
		<edge from-layer="338" from-port="0" to-layer="339" to-port="2" />
		<edge from-layer="338" from-port="0" to-layer="625" to-port="1" />
		<edge from-layer="339" from-port="3" to-layer="341" to-port="0" />
		<edge from-layer="340" from-port="0" to-layer="341" to-port="1" />
		<edge from-layer="341" from-port="2" to-layer="342" to-port="0" />
		<edge from-layer="341" from-port="2" to-layer="344" to-port="0" />
		<edge from-layer="342" from-port="2" to-layer="343" to-port="0" />
		<edge from-layer="343" from-port="1" to-layer="344" to-port="1" />
		<edge from-layer="344" from-port="2" to-layer="345" to-port="0" />
		<edge from-layer="345" from-port="2" to-layer="347" to-port="0" />
		<edge from-layer="346" from-port="2" to-layer="347" to-port="1" />
		<edge from-layer="347" from-port="2" to-layer="348" to-port="1" />
		<edge from-layer="348" from-port="2" to-layer="349" to-port="1" />
		<edge from-layer="349" from-port="3" to-layer="1041" to-port="0" />
		<edge from-layer="350" from-port="1" to-layer="355" to-port="0" />
		<edge from-layer="351" from-port="0" to-layer="355" to-port="1" />
		<edge from-layer="352" from-port="0" to-layer="355" to-port="2" />
		<edge from-layer="353" from-port="0" to-layer="355" to-port="3" />
		<edge from-layer="354" from-port="0" to-layer="355" to-port="4" />
		<edge from-layer="355" from-port="5" to-layer="356" to-port="0" />
		<edge from-layer="355" from-port="5" to-layer="358" to-port="0" />
		<edge from-layer="356" from-port="3" to-layer="357" to-port="1" />
		<edge from-layer="357" from-port="2" to-layer="369" to-port="3" />
		<edge from-layer="358" from-port="1" to-layer="359" to-port="0" />
		<edge from-layer="359" from-port="2" to-layer="368" to-port="0" />
		<edge from-layer="360" from-port="1" to-layer="365" to-port="0" />
		<edge from-layer="361" from-port="0" to-layer="365" to-port="1" />
		<edge from-layer="362" from-port="0" to-layer="365" to-port="2" />
		<edge from-layer="363" from-port="0" to-layer="365" to-port="3" />
		<edge from-layer="364" from-port="0" to-layer="365" to-port="4" />
		<edge from-layer="365" from-port="5" to-layer="366" to-port="0" />
		<edge from-layer="366" from-port="1" to-layer="367" to-port="0" />
		<edge from-layer="367" from-port="2" to-layer="368" to-port="1" />
		<edge from-layer="368" from-port="2" to-layer="369" to-port="4" />
		<edge from-layer="369" from-port="5" to-layer="1040" to-port="0" />
		<edge from-layer="370" from-port="1" to-layer="375" to-port="0" />
		<edge from-layer="371" from-port="0" to-layer="375" to-port="1" />
		<edge from-layer="372" from-port="0" to-layer="375" to-port="2" />
		<edge from-layer="373" from-port="0" to-layer="375" to-port="3" />
		<edge from-layer="374" from-port="0" to-layer="375" to-port="4" />
		<edge from-layer="375" from-port="5" to-layer="376" to-port="0" />
		<edge from-layer="376" from-port="1" to-layer="377" to-port="0" />
		<edge from-layer="377" from-port="2" to-layer="378" to-port="2" />
		<edge from-layer="378" from-port="4" to-layer="380" to-port="0" />
		<edge from-layer="378" from-port="3" to-layer="379" to-port="0" />
		<edge from-layer="379" from-port="1" to-layer="385" to-port="0" />
		<edge from-layer="380" from-port="1" to-layer="381" to-port="0" />
		<edge from-layer="381" from-port="2" to-layer="383" to-port="0" />
		<edge from-layer="382" from-port="0" to-layer="383" to-port="2" />
		<edge from-layer="383" from-port="3" to-layer="384" to-port="0" />
		<edge from-layer="384" from-port="2" to-layer="385" to-port="2" />
		<edge from-layer="385" from-port="5" to-layer="1039" to-port="0" />
		<edge from-layer="386" from-port="1" to-layer="391" to-port="0" />
		<edge from-layer="387" from-port="0" to-layer="391" to-port="1" />
		<edge from-layer="388" from-port="0" to-layer="391" to-port="2" />
		<edge from-layer="389" from-port="0" to-layer="391" to-port="3" />
		<edge from-layer="390" from-port="0" to-layer="391" to-port="4" />
		<edge from-layer="391" from-port="5" to-layer="392" to-port="0" />
		<edge from-layer="392" from-port="1" to-layer="393" to-port="0" />
		<edge from-layer="393" from-port="2" to-layer="402" to-port="2" />
		<edge from-layer="393" from-port="2" to-layer="402" to-port="0" />
		<edge from-layer="394" from-port="1" to-layer="399" to-port="0" />
		<edge from-layer="395" from-port="0" to-layer="399" to-port="1" />
		<edge from-layer="396" from-port="0" to-layer="399" to-port="2" />
		<edge from-layer="397" from-port="0" to-layer="399" to-port="3" />
		<edge from-layer="398" from-port="0" to-layer="399" to-port="4" />
		<edge from-layer="399" from-port="5" to-layer="400" to-port="0" />
		<edge from-layer="400" from-port="1" to-layer="401" to-port="0" />
		<edge from-layer="401" from-port="2" to-layer="402" to-port="1" />
		<edge from-layer="402" from-port="3" to-layer="403" to-port="2" />
		<edge from-layer="403" from-port="3" to-layer="404" to-port="0" />
		<edge from-layer="404" from-port="1" to-layer="1038" to-port="0" />
		<edge from-layer="405" from-port="1" to-layer="410" to-port="0" />
		<edge from-layer="406" from-port="0" to-layer="410" to-port="1" />
		<edge from-layer="407" from-port="0" to-layer="410" to-port="2" />
		<edge from-layer="408" from-port="0" to-layer="410" to-port="3" />
		<edge from-layer="409" from-port="0" to-layer="410" to-port="4" />
		<edge from-layer="410" from-port="5" to-layer="411" to-port="0" />
		<edge from-layer="411" from-port="1" to-layer="412" to-port="0" />
		<edge from-layer="412" from-port="2" to-layer="421" to-port="0" />
		<edge from-layer="413" from-port="1" to-layer="418" to-port="0" />
		<edge from-layer="414" from-port="0" to-layer="418" to-port="1" />
		<edge from-layer="415" from-port="0" to-layer="418" to-port="2" />
		<edge from-layer="416" from-port="0" to-layer="418" to-port="3" />
		<edge from-layer="417" from-port="0" to-layer="418" to-port="4" />
		<edge from-layer="418" from-port="5" to-layer="419" to-port="0" />
		<edge from-layer="419" from-port="1" to-layer="420" to-port="0" />
		<edge from-layer="420" from-port="2" to-layer="421" to-port="1" />
		<edge from-layer="421" from-port="2" to-layer="422" to-port="2" />
		<edge from-layer="422" from-port="3" to-layer="1037" to-port="0" />
		<edge from-layer="423" from-port="1" to-layer="428" to-port="0" />
		<edge from-layer="424" from-port="0" to-layer="428" to-port="1" />
		<edge from-layer="425" from-port="0" to-layer="428" to-port="2" />
		<edge from-layer="426" from-port="0" to-layer="428" to-port="3" />
		<edge from-layer="427" from-port="0" to-layer="428" to-port="4" />
		<edge from-layer="428" from-port="5" to-layer="429" to-port="0" />
		<edge from-layer="429" from-port="1" to-layer="430" to-port="0" />
		<edge from-layer="430" from-port="2" to-layer="441" to-port="4" />
		<edge from-layer="430" from-port="2" to-layer="441" to-port="2" />
		<edge from-layer="430" from-port="2" to-layer="441" to-port="0" />
		<edge from-layer="431" from-port="1" to-layer="436" to-port="0" />
		<edge from-layer="432" from-port="0" to-layer="436" to-port="1" />
		<edge from-layer="433" from-port="0" to-layer="436" to-port="2" />
		<edge from-layer="434" from-port="0" to-layer="436" to-port="3" />
		<edge from-layer="435" from-port="0" to-layer="436" to-port="4" />
		<edge from-layer="436" from-port="5" to-layer="437" to-port="0" />
		<edge from-layer="437" from-port="1" to-layer="439" to-port="0" />
		<edge from-layer="438" from-port="0" to-layer="439" to-port="1" />
		<edge from-layer="439" from-port="2" to-layer="440" to-port="0" />
		<edge from-layer="440" from-port="2" to-layer="441" to-port="1" />
		<edge from-layer="440" from-port="2" to-layer="441" to-port="3" />
		<edge from-layer="441" from-port="5" to-layer="442" to-port="2" />
		<edge from-layer="442" from-port="4" to-layer="443" to-port="0" />
		<edge from-layer="443" from-port="1" to-layer="1036" to-port="0" />
		<edge from-layer="444" from-port="1" to-layer="449" to-port="0" />
		<edge from-layer="445" from-port="0" to-layer="449" to-port="1" />
		<edge from-layer="446" from-port="0" to-layer="449" to-port="2" />
		<edge from-layer="447" from-port="0" to-layer="449" to-port="3" />
		<edge from-layer="448" from-port="0" to-layer="449" to-port="4" />
		<edge from-layer="449" from-port="5" to-layer="450" to-port="0" />
		<edge from-layer="450" from-port="1" to-layer="451" to-port="0" />
		<edge from-layer="451" from-port="2" to-layer="460" to-port="0" />
		<edge from-layer="452" from-port="1" to-layer="457" to-port="0" />
		<edge from-layer="453" from-port="0" to-layer="457" to-port="1" />
		<edge from-layer="454" from-port="0" to-layer="457" to-port="2" />
		<edge from-layer="455" from-port="0" to-layer="457" to-port="3" />
		<edge from-layer="456" from-port="0" to-layer="457" to-port="4" />
		<edge from-layer="457" from-port="5" to-layer="458" to-port="0" />
		<edge from-layer="458" from-port="1" to-layer="459" to-port="0" />
		<edge from-layer="459" from-port="2" to-layer="460" to-port="1" />
		<edge from-layer="460" from-port="2" to-layer="461" to-port="2" />
		<edge from-layer="461" from-port="3" to-layer="1035" to-port="0" />
		<edge from-layer="462" from-port="1" to-layer="467" to-port="0" />
		<edge from-layer="463" from-port="0" to-layer="467" to-port="1" />
		<edge from-layer="464" from-port="0" to-layer="467" to-port="2" />
		<edge from-layer="465" from-port="0" to-layer="467" to-port="3" />
		<edge from-layer="466" from-port="0" to-layer="467" to-port="4" />
		<edge from-layer="467" from-port="5" to-layer="468" to-port="0" />
		<edge from-layer="468" from-port="1" to-layer="469" to-port="0" />
		<edge from-layer="469" from-port="2" to-layer="478" to-port="0" />
		<edge from-layer="470" from-port="1" to-layer="475" to-port="0" />
		<edge from-layer="471" from-port="0" to-layer="475" to-port="1" />
		<edge from-layer="472" from-port="0" to-layer="475" to-port="2" />
		<edge from-layer="473" from-port="0" to-layer="475" to-port="3" />
		<edge from-layer="474" from-port="0" to-layer="475" to-port="4" />
		<edge from-layer="475" from-port="5" to-layer="476" to-port="0" />
		<edge from-layer="476" from-port="1" to-layer="477" to-port="0" />
		<edge from-layer="477" from-port="2" to-layer="478" to-port="1" />
		<edge from-layer="478" from-port="2" to-layer="479" to-port="2" />
		<edge from-layer="479" from-port="3" to-layer="1034" to-port="0" />
		<edge from-layer="480" from-port="1" to-layer="485" to-port="0" />
		<edge from-layer="481" from-port="0" to-layer="485" to-port="1" />
		<edge from-layer="482" from-port="0" to-layer="485" to-port="2" />
		<edge from-layer="483" from-port="0" to-layer="485" to-port="3" />
		<edge from-layer="484" from-port="0" to-layer="485" to-port="4" />
		<edge from-layer="485" from-port="5" to-layer="486" to-port="0" />
		<edge from-layer="486" from-port="1" to-layer="487" to-port="0" />
		<edge from-layer="487" from-port="2" to-layer="496" to-port="0" />
		<edge from-layer="488" from-port="1" to-layer="493" to-port="0" />
		<edge from-layer="489" from-port="0" to-layer="493" to-port="1" />
		<edge from-layer="490" from-port="0" to-layer="493" to-port="2" />
		<edge from-layer="491" from-port="0" to-layer="493" to-port="3" />
		<edge from-layer="492" from-port="0" to-layer="493" to-port="4" />
		<edge from-layer="493" from-port="5" to-layer="494" to-port="0" />
		<edge from-layer="494" from-port="1" to-layer="495" to-port="0" />
		<edge from-layer="495" from-port="2" to-layer="496" to-port="1" />
		<edge from-layer="496" from-port="2" to-layer="497" to-port="2" />
		<edge from-layer="497" from-port="3" to-layer="1033" to-port="0" />
		<edge from-layer="498" from-port="1" to-layer="503" to-port="0" />
		<edge from-layer="499" from-port="0" to-layer="503" to-port="1" />
		<edge from-layer="500" from-port="0" to-layer="503" to-port="2" />
		<edge from-layer="501" from-port="0" to-layer="503" to-port="3" />
		<edge from-layer="502" from-port="0" to-layer="503" to-port="4" />
		<edge from-layer="503" from-port="5" to-layer="504" to-port="0" />
		<edge from-layer="504" from-port="1" to-layer="505" to-port="0" />
		<edge from-layer="505" from-port="2" to-layer="514" to-port="0" />
		<edge from-layer="506" from-port="1" to-layer="511" to-port="0" />
		<edge from-layer="507" from-port="0" to-layer="511" to-port="1" />
		<edge from-layer="508" from-port="0" to-layer="511" to-port="2" />
		<edge from-layer="509" from-port="0" to-layer="511" to-port="3" />
		<edge from-layer="510" from-port="0" to-layer="511" to-port="4" />
		<edge from-layer="511" from-port="5" to-layer="512" to-port="0" />
		<edge from-layer="512" from-port="1" to-layer="513" to-port="0" />
		<edge from-layer="513" from-port="2" to-layer="514" to-port="1" />
		<edge from-layer="514" from-port="2" to-layer="515" to-port="3" />
		<edge from-layer="515" from-port="4" to-layer="1032" to-port="0" />
		<edge from-layer="516" from-port="1" to-layer="521" to-port="0" />
		<edge from-layer="517" from-port="0" to-layer="521" to-port="1" />
		<edge from-layer="518" from-port="0" to-layer="521" to-port="2" />
		<edge from-layer="519" from-port="0" to-layer="521" to-port="3" />
		<edge from-layer="520" from-port="0" to-layer="521" to-port="4" />
		<edge from-layer="521" from-port="5" to-layer="522" to-port="0" />
		<edge from-layer="522" from-port="1" to-layer="523" to-port="0" />
		<edge from-layer="523" from-port="2" to-layer="532" to-port="0" />
		<edge from-layer="524" from-port="1" to-layer="529" to-port="0" />
		<edge from-layer="525" from-port="0" to-layer="529" to-port="1" />
		<edge from-layer="526" from-port="0" to-layer="529" to-port="2" />
		<edge from-layer="527" from-port="0" to-layer="529" to-port="3" />
		<edge from-layer="528" from-port="0" to-layer="529" to-port="4" />
		<edge from-layer="529" from-port="5" to-layer="530" to-port="0" />
		<edge from-layer="530" from-port="1" to-layer="531" to-port="0" />
		<edge from-layer="531" from-port="2" to-layer="532" to-port="1" />
		<edge from-layer="532" from-port="2" to-layer="533" to-port="2" />
		<edge from-layer="533" from-port="3" to-layer="1031" to-port="0" />
		<edge from-layer="534" from-port="1" to-layer="539" to-port="0" />
		<edge from-layer="535" from-port="0" to-layer="539" to-port="1" />
		<edge from-layer="536" from-port="0" to-layer="539" to-port="2" />
		<edge from-layer="537" from-port="0" to-layer="539" to-port="3" />
		<edge from-layer="538" from-port="0" to-layer="539" to-port="4" />
		<edge from-layer="539" from-port="5" to-layer="540" to-port="0" />
		<edge from-layer="540" from-port="1" to-layer="541" to-port="0" />
		<edge from-layer="541" from-port="2" to-layer="550" to-port="0" />
		<edge from-layer="542" from-port="1" to-layer="547" to-port="0" />
		<edge from-layer="543" from-port="0" to-layer="547" to-port="1" />
		<edge from-layer="544" from-port="0" to-layer="547" to-port="2" />
		<edge from-layer="545" from-port="0" to-layer="547" to-port="3" />
		<edge from-layer="546" from-port="0" to-layer="547" to-port="4" />
		<edge from-layer="547" from-port="5" to-layer="548" to-port="0" />
		<edge from-layer="548" from-port="1" to-layer="549" to-port="0" />
		<edge from-layer="549" from-port="2" to-layer="550" to-port="1" />
		<edge from-layer="550" from-port="2" to-layer="551" to-port="2" />
		<edge from-layer="551" from-port="3" to-layer="1030" to-port="0" />
		<edge from-layer="552" from-port="1" to-layer="557" to-port="0" />
		<edge from-layer="553" from-port="0" to-layer="557" to-port="1" />
		<edge from-layer="554" from-port="0" to-layer="557" to-port="2" />
		<edge from-layer="555" from-port="0" to-layer="557" to-port="3" />
		<edge from-layer="556" from-port="0" to-layer="557" to-port="4" />
		<edge from-layer="557" from-port="5" to-layer="558" to-port="0" />
		<edge from-layer="558" from-port="1" to-layer="559" to-port="0" />
		<edge from-layer="559" from-port="2" to-layer="568" to-port="0" />
		<edge from-layer="560" from-port="1" to-layer="565" to-port="0" />
		<edge from-layer="561" from-port="0" to-layer="565" to-port="1" />
		<edge from-layer="562" from-port="0" to-layer="565" to-port="2" />
		<edge from-layer="563" from-port="0" to-layer="565" to-port="3" />
		<edge from-layer="564" from-port="0" to-layer="565" to-port="4" />
		<edge from-layer="565" from-port="5" to-layer="566" to-port="0" />
		<edge from-layer="566" from-port="1" to-layer="567" to-port="0" />
		<edge from-layer="567" from-port="2" to-layer="568" to-port="1" />
		<edge from-layer="568" from-port="2" to-layer="569" to-port="2" />
		<edge from-layer="569" from-port="3" to-layer="570" to-port="0" />
		<edge from-layer="570" from-port="1" to-layer="1029" to-port="0" />
		<edge from-layer="571" from-port="1" to-layer="576" to-port="0" />
		<edge from-layer="572" from-port="0" to-layer="576" to-port="1" />
		<edge from-layer="573" from-port="0" to-layer="576" to-port="2" />
		<edge from-layer="574" from-port="0" to-layer="576" to-port="3" />
		<edge from-layer="575" from-port="0" to-layer="576" to-port="4" />
		<edge from-layer="576" from-port="5" to-layer="577" to-port="0" />
		<edge from-layer="577" from-port="1" to-layer="578" to-port="0" />
		<edge from-layer="578" from-port="2" to-layer="579" to-port="3" />
		<edge from-layer="579" from-port="5" to-layer="581" to-port="0" />
		<edge from-layer="579" from-port="4" to-layer="580" to-port="0" />
		<edge from-layer="580" from-port="1" to-layer="586" to-port="0" />
		<edge from-layer="581" from-port="1" to-layer="582" to-port="0" />
		<edge from-layer="582" from-port="2" to-layer="584" to-port="0" />
		<edge from-layer="583" from-port="0" to-layer="584" to-port="2" />
		<edge from-layer="584" from-port="3" to-layer="585" to-port="0" />
		<edge from-layer="585" from-port="2" to-layer="586" to-port="2" />
		<edge from-layer="586" from-port="5" to-layer="1028" to-port="0" />
		<edge from-layer="587" from-port="1" to-layer="592" to-port="0" />
		<edge from-layer="588" from-port="0" to-layer="592" to-port="1" />
		<edge from-layer="589" from-port="0" to-layer="592" to-port="2" />
		<edge from-layer="590" from-port="0" to-layer="592" to-port="3" />
		<edge from-layer="591" from-port="0" to-layer="592" to-port="4" />
		<edge from-layer="592" from-port="5" to-layer="593" to-port="0" />
		<edge from-layer="593" from-port="1" to-layer="594" to-port="0" />
		<edge from-layer="594" from-port="2" to-layer="595" to-port="2" />
		<edge from-layer="595" from-port="3" to-layer="596" to-port="0" />
		<edge from-layer="595" from-port="4" to-layer="597" to-port="0" />
		<edge from-layer="596" from-port="1" to-layer="602" to-port="0" />
		<edge from-layer="597" from-port="1" to-layer="598" to-port="0" />
		<edge from-layer="598" from-port="2" to-layer="600" to-port="0" />
		<edge from-layer="599" from-port="0" to-layer="600" to-port="2" />
		<edge from-layer="600" from-port="3" to-layer="601" to-port="0" />
		<edge from-layer="601" from-port="2" to-layer="602" to-port="2" />
		<edge from-layer="602" from-port="5" to-layer="1027" to-port="0" />
		<edge from-layer="603" from-port="1" to-layer="608" to-port="0" />
		<edge from-layer="604" from-port="0" to-layer="608" to-port="1" />
		<edge from-layer="605" from-port="0" to-layer="608" to-port="2" />
		<edge from-layer="606" from-port="0" to-layer="608" to-port="3" />
		<edge from-layer="607" from-port="0" to-layer="608" to-port="4" />
		<edge from-layer="608" from-port="5" to-layer="632" to-port="0" />
		<edge from-layer="608" from-port="5" to-layer="620" to-port="0" />
		<edge from-layer="608" from-port="5" to-layer="616" to-port="0" />
		<edge from-layer="609" from-port="0" to-layer="653" to-port="2" />
		<edge from-layer="609" from-port="0" to-layer="616" to-port="3" />
		<edge from-layer="610" from-port="1" to-layer="615" to-port="0" />
		<edge from-layer="611" from-port="0" to-layer="615" to-port="1" />
		<edge from-layer="612" from-port="0" to-layer="615" to-port="2" />
		<edge from-layer="613" from-port="0" to-layer="615" to-port="3" />
		<edge from-layer="614" from-port="0" to-layer="615" to-port="4" />
		<edge from-layer="615" from-port="5" to-layer="622" to-port="0" />
		<edge from-layer="615" from-port="5" to-layer="616" to-port="4" />
		<edge from-layer="616" from-port="5" to-layer="617" to-port="1" />
		<edge from-layer="617" from-port="2" to-layer="628" to-port="0" />
		<edge from-layer="618" from-port="0" to-layer="619" to-port="1" />
		<edge from-layer="619" from-port="2" to-layer="628" to-port="1" />
		<edge from-layer="620" from-port="1" to-layer="621" to-port="0" />
		<edge from-layer="621" from-port="2" to-layer="627" to-port="0" />
		<edge from-layer="622" from-port="1" to-layer="624" to-port="0" />
		<edge from-layer="623" from-port="0" to-layer="624" to-port="1" />
		<edge from-layer="624" from-port="2" to-layer="625" to-port="0" />
		<edge from-layer="625" from-port="2" to-layer="631" to-port="0" />
		<edge from-layer="625" from-port="2" to-layer="626" to-port="0" />
		<edge from-layer="626" from-port="2" to-layer="627" to-port="1" />
		<edge from-layer="627" from-port="2" to-layer="628" to-port="3" />
		<edge from-layer="628" from-port="4" to-layer="633" to-port="0" />
		<edge from-layer="629" from-port="0" to-layer="632" to-port="1" />
		<edge from-layer="629" from-port="0" to-layer="829" to-port="1" />
		<edge from-layer="630" from-port="0" to-layer="632" to-port="2" />
		<edge from-layer="631" from-port="2" to-layer="632" to-port="3" />
		<edge from-layer="632" from-port="4" to-layer="633" to-port="1" />
		<edge from-layer="633" from-port="2" to-layer="1026" to-port="0" />
		<edge from-layer="634" from-port="0" to-layer="789" to-port="1" />
		<edge from-layer="634" from-port="0" to-layer="635" to-port="1" />
		<edge from-layer="635" from-port="2" to-layer="652" to-port="0" />
		<edge from-layer="636" from-port="1" to-layer="641" to-port="0" />
		<edge from-layer="637" from-port="0" to-layer="641" to-port="1" />
		<edge from-layer="638" from-port="0" to-layer="641" to-port="2" />
		<edge from-layer="639" from-port="0" to-layer="641" to-port="3" />
		<edge from-layer="640" from-port="0" to-layer="641" to-port="4" />
		<edge from-layer="641" from-port="5" to-layer="642" to-port="0" />
		<edge from-layer="641" from-port="5" to-layer="653" to-port="0" />
		<edge from-layer="642" from-port="1" to-layer="650" to-port="0" />
		<edge from-layer="643" from-port="1" to-layer="648" to-port="0" />
		<edge from-layer="644" from-port="0" to-layer="648" to-port="1" />
		<edge from-layer="645" from-port="0" to-layer="648" to-port="2" />
		<edge from-layer="646" from-port="0" to-layer="648" to-port="3" />
		<edge from-layer="647" from-port="0" to-layer="648" to-port="4" />
		<edge from-layer="648" from-port="5" to-layer="649" to-port="0" />
		<edge from-layer="648" from-port="5" to-layer="653" to-port="1" />
		<edge from-layer="649" from-port="1" to-layer="650" to-port="1" />
		<edge from-layer="650" from-port="2" to-layer="651" to-port="0" />
		<edge from-layer="651" from-port="2" to-layer="652" to-port="3" />
		<edge from-layer="652" from-port="4" to-layer="654" to-port="0" />
		<edge from-layer="653" from-port="3" to-layer="654" to-port="1" />
		<edge from-layer="654" from-port="2" to-layer="1025" to-port="0" />
		<edge from-layer="655" from-port="1" to-layer="660" to-port="0" />
		<edge from-layer="656" from-port="0" to-layer="660" to-port="1" />
		<edge from-layer="657" from-port="0" to-layer="660" to-port="2" />
		<edge from-layer="658" from-port="0" to-layer="660" to-port="3" />
		<edge from-layer="659" from-port="0" to-layer="660" to-port="4" />
		<edge from-layer="660" from-port="5" to-layer="661" to-port="0" />
		<edge from-layer="661" from-port="1" to-layer="662" to-port="0" />
		<edge from-layer="662" from-port="2" to-layer="663" to-port="2" />
		<edge from-layer="663" from-port="3" to-layer="1024" to-port="0" />
		<edge from-layer="664" from-port="1" to-layer="669" to-port="0" />
		<edge from-layer="665" from-port="0" to-layer="669" to-port="1" />
		<edge from-layer="666" from-port="0" to-layer="669" to-port="2" />
		<edge from-layer="667" from-port="0" to-layer="669" to-port="3" />
		<edge from-layer="668" from-port="0" to-layer="669" to-port="4" />
		<edge from-layer="669" from-port="5" to-layer="670" to-port="0" />
		<edge from-layer="670" from-port="1" to-layer="671" to-port="0" />
		<edge from-layer="671" from-port="2" to-layer="672" to-port="0" />
		<edge from-layer="671" from-port="2" to-layer="672" to-port="1" />
		<edge from-layer="672" from-port="2" to-layer="673" to-port="2" />
		<edge from-layer="673" from-port="4" to-layer="675" to-port="0" />
		<edge from-layer="673" from-port="3" to-layer="674" to-port="0" />
		<edge from-layer="674" from-port="1" to-layer="680" to-port="0" />
		<edge from-layer="675" from-port="1" to-layer="676" to-port="0" />
		<edge from-layer="676" from-port="2" to-layer="678" to-port="0" />
		<edge from-layer="677" from-port="0" to-layer="678" to-port="2" />
		<edge from-layer="678" from-port="3" to-layer="679" to-port="0" />
		<edge from-layer="679" from-port="2" to-layer="680" to-port="2" />
		<edge from-layer="680" from-port="5" to-layer="1023" to-port="0" />
		<edge from-layer="681" from-port="1" to-layer="686" to-port="0" />
		<edge from-layer="682" from-port="0" to-layer="686" to-port="1" />
		<edge from-layer="683" from-port="0" to-layer="686" to-port="2" />
		<edge from-layer="684" from-port="0" to-layer="686" to-port="3" />
		<edge from-layer="685" from-port="0" to-layer="686" to-port="4" />
		<edge from-layer="686" from-port="5" to-layer="687" to-port="0" />
		<edge from-layer="687" from-port="1" to-layer="688" to-port="0" />
		<edge from-layer="688" from-port="2" to-layer="689" to-port="2" />
		<edge from-layer="689" from-port="3" to-layer="690" to-port="0" />
		<edge from-layer="689" from-port="4" to-layer="691" to-port="0" />
		<edge from-layer="690" from-port="1" to-layer="696" to-port="0" />
		<edge from-layer="691" from-port="1" to-layer="692" to-port="0" />
		<edge from-layer="692" from-port="2" to-layer="694" to-port="0" />
		<edge from-layer="693" from-port="0" to-layer="694" to-port="2" />
		<edge from-layer="694" from-port="3" to-layer="695" to-port="0" />
		<edge from-layer="695" from-port="2" to-layer="696" to-port="2" />
		<edge from-layer="696" from-port="5" to-layer="1022" to-port="0" />
		<edge from-layer="697" from-port="1" to-layer="702" to-port="0" />
		<edge from-layer="698" from-port="0" to-layer="702" to-port="1" />
		<edge from-layer="699" from-port="0" to-layer="702" to-port="2" />
		<edge from-layer="700" from-port="0" to-layer="702" to-port="3" />
		<edge from-layer="701" from-port="0" to-layer="702" to-port="4" />
		<edge from-layer="702" from-port="5" to-layer="703" to-port="0" />
		<edge from-layer="703" from-port="1" to-layer="704" to-port="0" />
		<edge from-layer="704" from-port="2" to-layer="713" to-port="2" />
		<edge from-layer="704" from-port="2" to-layer="713" to-port="3" />
		<edge from-layer="704" from-port="2" to-layer="713" to-port="0" />
		<edge from-layer="705" from-port="1" to-layer="710" to-port="0" />
		<edge from-layer="706" from-port="0" to-layer="710" to-port="1" />
		<edge from-layer="707" from-port="0" to-layer="710" to-port="2" />
		<edge from-layer="708" from-port="0" to-layer="710" to-port="3" />
		<edge from-layer="709" from-port="0" to-layer="710" to-port="4" />
		<edge from-layer="710" from-port="5" to-layer="711" to-port="0" />
		<edge from-layer="711" from-port="1" to-layer="712" to-port="0" />
		<edge from-layer="712" from-port="2" to-layer="713" to-port="1" />
		<edge from-layer="712" from-port="2" to-layer="713" to-port="4" />
		<edge from-layer="713" from-port="5" to-layer="714" to-port="2" />
		<edge from-layer="714" from-port="5" to-layer="1021" to-port="0" />
		<edge from-layer="715" from-port="1" to-layer="720" to-port="0" />
		<edge from-layer="716" from-port="0" to-layer="720" to-port="1" />
		<edge from-layer="717" from-port="0" to-layer="720" to-port="2" />
		<edge from-layer="718" from-port="0" to-layer="720" to-port="3" />
		<edge from-layer="719" from-port="0" to-layer="720" to-port="4" />
		<edge from-layer="720" from-port="5" to-layer="721" to-port="0" />
		<edge from-layer="721" from-port="1" to-layer="722" to-port="0" />
		<edge from-layer="722" from-port="2" to-layer="731" to-port="2" />
		<edge from-layer="722" from-port="2" to-layer="731" to-port="0" />
		<edge from-layer="723" from-port="1" to-layer="728" to-port="0" />
		<edge from-layer="724" from-port="0" to-layer="728" to-port="1" />
		<edge from-layer="725" from-port="0" to-layer="728" to-port="2" />
		<edge from-layer="726" from-port="0" to-layer="728" to-port="3" />
		<edge from-layer="727" from-port="0" to-layer="728" to-port="4" />
		<edge from-layer="728" from-port="5" to-layer="729" to-port="0" />
		<edge from-layer="729" from-port="1" to-layer="730" to-port="0" />
		<edge from-layer="730" from-port="2" to-layer="731" to-port="1" />
		<edge from-layer="731" from-port="3" to-layer="732" to-port="3" />
		<edge from-layer="732" from-port="4" to-layer="733" to-port="0" />
		<edge from-layer="733" from-port="1" to-layer="1020" to-port="0" />
		<edge from-layer="734" from-port="1" to-layer="739" to-port="0" />
		<edge from-layer="735" from-port="0" to-layer="739" to-port="1" />
		<edge from-layer="736" from-port="0" to-layer="739" to-port="2" />
		<edge from-layer="737" from-port="0" to-layer="739" to-port="3" />
		<edge from-layer="738" from-port="0" to-layer="739" to-port="4" />
		<edge from-layer="739" from-port="5" to-layer="740" to-port="0" />
		<edge from-layer="740" from-port="1" to-layer="741" to-port="0" />
		<edge from-layer="741" from-port="2" to-layer="750" to-port="0" />
		<edge from-layer="742" from-port="1" to-layer="747" to-port="0" />
		<edge from-layer="743" from-port="0" to-layer="747" to-port="1" />
		<edge from-layer="744" from-port="0" to-layer="747" to-port="2" />
		<edge from-layer="745" from-port="0" to-layer="747" to-port="3" />
		<edge from-layer="746" from-port="0" to-layer="747" to-port="4" />
		<edge from-layer="747" from-port="5" to-layer="748" to-port="0" />
		<edge from-layer="748" from-port="1" to-layer="749" to-port="0" />
		<edge from-layer="749" from-port="2" to-layer="750" to-port="1" />
		<edge from-layer="750" from-port="2" to-layer="751" to-port="2" />
		<edge from-layer="751" from-port="3" to-layer="1019" to-port="0" />
		<edge from-layer="752" from-port="1" to-layer="757" to-port="0" />
		<edge from-layer="753" from-port="0" to-layer="757" to-port="1" />
		<edge from-layer="754" from-port="0" to-layer="757" to-port="2" />
		<edge from-layer="755" from-port="0" to-layer="757" to-port="3" />
		<edge from-layer="756" from-port="0" to-layer="757" to-port="4" />
		<edge from-layer="757" from-port="5" to-layer="758" to-port="0" />
		<edge from-layer="758" from-port="1" to-layer="759" to-port="0" />
		<edge from-layer="759" from-port="2" to-layer="768" to-port="0" />
		<edge from-layer="760" from-port="1" to-layer="765" to-port="0" />
		<edge from-layer="761" from-port="0" to-layer="765" to-port="1" />
		<edge from-layer="762" from-port="0" to-layer="765" to-port="2" />
		<edge from-layer="763" from-port="0" to-layer="765" to-port="3" />
		<edge from-layer="764" from-port="0" to-layer="765" to-port="4" />
		<edge from-layer="765" from-port="5" to-layer="766" to-port="0" />
		<edge from-layer="766" from-port="1" to-layer="767" to-port="0" />
		<edge from-layer="767" from-port="2" to-layer="768" to-port="1" />
		<edge from-layer="768" from-port="2" to-layer="769" to-port="3" />
		<edge from-layer="769" from-port="4" to-layer="1018" to-port="0" />
		<edge from-layer="770" from-port="1" to-layer="775" to-port="0" />
		<edge from-layer="771" from-port="0" to-layer="775" to-port="1" />
		<edge from-layer="772" from-port="0" to-layer="775" to-port="2" />
		<edge from-layer="773" from-port="0" to-layer="775" to-port="3" />
		<edge from-layer="774" from-port="0" to-layer="775" to-port="4" />
		<edge from-layer="775" from-port="5" to-layer="786" to-port="0" />
		<edge from-layer="775" from-port="5" to-layer="794" to-port="0" />
		<edge from-layer="775" from-port="5" to-layer="776" to-port="0" />
		<edge from-layer="776" from-port="1" to-layer="777" to-port="0" />
		<edge from-layer="776" from-port="1" to-layer="791" to-port="0" />
		<edge from-layer="777" from-port="1" to-layer="778" to-port="1" />
		<edge from-layer="778" from-port="3" to-layer="779" to-port="0" />
		<edge from-layer="779" from-port="2" to-layer="787" to-port="0" />
		<edge from-layer="780" from-port="1" to-layer="785" to-port="0" />
		<edge from-layer="781" from-port="0" to-layer="785" to-port="1" />
		<edge from-layer="782" from-port="0" to-layer="785" to-port="2" />
		<edge from-layer="783" from-port="0" to-layer="785" to-port="3" />
		<edge from-layer="784" from-port="0" to-layer="785" to-port="4" />
		<edge from-layer="785" from-port="5" to-layer="794" to-port="1" />
		<edge from-layer="785" from-port="5" to-layer="790" to-port="0" />
		<edge from-layer="785" from-port="5" to-layer="786" to-port="1" />
		<edge from-layer="786" from-port="3" to-layer="787" to-port="1" />
		<edge from-layer="787" from-port="2" to-layer="788" to-port="0" />
		<edge from-layer="788" from-port="2" to-layer="789" to-port="0" />
		<edge from-layer="789" from-port="2" to-layer="793" to-port="0" />
		<edge from-layer="790" from-port="1" to-layer="791" to-port="1" />
		<edge from-layer="791" from-port="2" to-layer="792" to-port="0" />
		<edge from-layer="792" from-port="2" to-layer="793" to-port="2" />
		<edge from-layer="793" from-port="3" to-layer="795" to-port="0" />
		<edge from-layer="794" from-port="5" to-layer="795" to-port="1" />
		<edge from-layer="795" from-port="2" to-layer="1017" to-port="0" />
		<edge from-layer="796" from-port="1" to-layer="801" to-port="0" />
		<edge from-layer="797" from-port="0" to-layer="801" to-port="1" />
		<edge from-layer="798" from-port="0" to-layer="801" to-port="2" />
		<edge from-layer="799" from-port="0" to-layer="801" to-port="3" />
		<edge from-layer="800" from-port="0" to-layer="801" to-port="4" />
		<edge from-layer="801" from-port="5" to-layer="802" to-port="0" />
		<edge from-layer="802" from-port="1" to-layer="803" to-port="0" />
		<edge from-layer="803" from-port="2" to-layer="804" to-port="0" />
		<edge from-layer="803" from-port="2" to-layer="804" to-port="1" />
		<edge from-layer="804" from-port="2" to-layer="805" to-port="4" />
		<edge from-layer="805" from-port="5" to-layer="806" to-port="0" />
		<edge from-layer="806" from-port="1" to-layer="1016" to-port="0" />
		<edge from-layer="807" from-port="1" to-layer="812" to-port="0" />
		<edge from-layer="808" from-port="0" to-layer="812" to-port="1" />
		<edge from-layer="809" from-port="0" to-layer="812" to-port="2" />
		<edge from-layer="810" from-port="0" to-layer="812" to-port="3" />
		<edge from-layer="811" from-port="0" to-layer="812" to-port="4" />
		<edge from-layer="812" from-port="5" to-layer="813" to-port="0" />
		<edge from-layer="813" from-port="1" to-layer="814" to-port="0" />
		<edge from-layer="814" from-port="2" to-layer="823" to-port="2" />
		<edge from-layer="814" from-port="2" to-layer="823" to-port="0" />
		<edge from-layer="815" from-port="1" to-layer="820" to-port="0" />
		<edge from-layer="816" from-port="0" to-layer="820" to-port="1" />
		<edge from-layer="817" from-port="0" to-layer="820" to-port="2" />
		<edge from-layer="818" from-port="0" to-layer="820" to-port="3" />
		<edge from-layer="819" from-port="0" to-layer="820" to-port="4" />
		<edge from-layer="820" from-port="5" to-layer="821" to-port="0" />
		<edge from-layer="821" from-port="1" to-layer="822" to-port="0" />
		<edge from-layer="822" from-port="2" to-layer="823" to-port="1" />
		<edge from-layer="823" from-port="3" to-layer="824" to-port="2" />
		<edge from-layer="824" from-port="3" to-layer="825" to-port="0" />
		<edge from-layer="825" from-port="1" to-layer="1015" to-port="0" />
		<edge from-layer="826" from-port="0" to-layer="827" to-port="1" />
		<edge from-layer="826" from-port="0" to-layer="848" to-port="1" />
		<edge from-layer="827" from-port="2" to-layer="847" to-port="2" />
		<edge from-layer="828" from-port="0" to-layer="829" to-port="0" />
		<edge from-layer="829" from-port="2" to-layer="847" to-port="3" />
		<edge from-layer="830" from-port="1" to-layer="835" to-port="0" />
		<edge from-layer="831" from-port="0" to-layer="835" to-port="1" />
		<edge from-layer="832" from-port="0" to-layer="835" to-port="2" />
		<edge from-layer="833" from-port="0" to-layer="835" to-port="3" />
		<edge from-layer="834" from-port="0" to-layer="835" to-port="4" />
		<edge from-layer="835" from-port="5" to-layer="836" to-port="0" />
		<edge from-layer="836" from-port="1" to-layer="837" to-port="0" />
		<edge from-layer="837" from-port="2" to-layer="846" to-port="0" />
		<edge from-layer="838" from-port="1" to-layer="843" to-port="0" />
		<edge from-layer="839" from-port="0" to-layer="843" to-port="1" />
		<edge from-layer="840" from-port="0" to-layer="843" to-port="2" />
		<edge from-layer="841" from-port="0" to-layer="843" to-port="3" />
		<edge from-layer="842" from-port="0" to-layer="843" to-port="4" />
		<edge from-layer="843" from-port="5" to-layer="844" to-port="0" />
		<edge from-layer="844" from-port="1" to-layer="845" to-port="0" />
		<edge from-layer="845" from-port="2" to-layer="846" to-port="1" />
		<edge from-layer="846" from-port="2" to-layer="847" to-port="4" />
		<edge from-layer="847" from-port="5" to-layer="1014" to-port="0" />
		<edge from-layer="848" from-port="2" to-layer="866" to-port="2" />
		<edge from-layer="849" from-port="1" to-layer="854" to-port="0" />
		<edge from-layer="850" from-port="0" to-layer="854" to-port="1" />
		<edge from-layer="851" from-port="0" to-layer="854" to-port="2" />
		<edge from-layer="852" from-port="0" to-layer="854" to-port="3" />
		<edge from-layer="853" from-port="0" to-layer="854" to-port="4" />
		<edge from-layer="854" from-port="5" to-layer="855" to-port="0" />
		<edge from-layer="855" from-port="1" to-layer="856" to-port="0" />
		<edge from-layer="856" from-port="2" to-layer="865" to-port="0" />
		<edge from-layer="857" from-port="1" to-layer="862" to-port="0" />
		<edge from-layer="858" from-port="0" to-layer="862" to-port="1" />
		<edge from-layer="859" from-port="0" to-layer="862" to-port="2" />
		<edge from-layer="860" from-port="0" to-layer="862" to-port="3" />
		<edge from-layer="861" from-port="0" to-layer="862" to-port="4" />
		<edge from-layer="862" from-port="5" to-layer="863" to-port="0" />
		<edge from-layer="863" from-port="1" to-layer="864" to-port="0" />
		<edge from-layer="864" from-port="2" to-layer="865" to-port="1" />
		<edge from-layer="865" from-port="2" to-layer="866" to-port="5" />
		<edge from-layer="866" from-port="6" to-layer="1013" to-port="0" />
		<edge from-layer="867" from-port="1" to-layer="872" to-port="0" />
		<edge from-layer="868" from-port="0" to-layer="872" to-port="1" />
		<edge from-layer="869" from-port="0" to-layer="872" to-port="2" />
		<edge from-layer="870" from-port="0" to-layer="872" to-port="3" />
		<edge from-layer="871" from-port="0" to-layer="872" to-port="4" />
		<edge from-layer="872" from-port="5" to-layer="883" to-port="0" />
		<edge from-layer="872" from-port="5" to-layer="873" to-port="0" />
		<edge from-layer="872" from-port="5" to-layer="892" to-port="0" />
		<edge from-layer="873" from-port="1" to-layer="874" to-port="0" />
		<edge from-layer="873" from-port="1" to-layer="889" to-port="0" />
		<edge from-layer="874" from-port="1" to-layer="875" to-port="1" />
		<edge from-layer="875" from-port="3" to-layer="876" to-port="0" />
		<edge from-layer="876" from-port="2" to-layer="884" to-port="0" />
		<edge from-layer="877" from-port="1" to-layer="882" to-port="0" />
		<edge from-layer="878" from-port="0" to-layer="882" to-port="1" />
		<edge from-layer="879" from-port="0" to-layer="882" to-port="2" />
		<edge from-layer="880" from-port="0" to-layer="882" to-port="3" />
		<edge from-layer="881" from-port="0" to-layer="882" to-port="4" />
		<edge from-layer="882" from-port="5" to-layer="892" to-port="1" />
		<edge from-layer="882" from-port="5" to-layer="888" to-port="0" />
		<edge from-layer="882" from-port="5" to-layer="883" to-port="1" />
		<edge from-layer="883" from-port="3" to-layer="884" to-port="1" />
		<edge from-layer="884" from-port="2" to-layer="885" to-port="0" />
		<edge from-layer="885" from-port="2" to-layer="887" to-port="0" />
		<edge from-layer="886" from-port="0" to-layer="939" to-port="1" />
		<edge from-layer="886" from-port="0" to-layer="965" to-port="1" />
		<edge from-layer="886" from-port="0" to-layer="913" to-port="1" />
		<edge from-layer="886" from-port="0" to-layer="887" to-port="1" />
		<edge from-layer="886" from-port="0" to-layer="1000" to-port="1" />
		<edge from-layer="887" from-port="2" to-layer="891" to-port="0" />
		<edge from-layer="888" from-port="1" to-layer="889" to-port="1" />
		<edge from-layer="889" from-port="2" to-layer="890" to-port="0" />
		<edge from-layer="890" from-port="2" to-layer="891" to-port="3" />
		<edge from-layer="891" from-port="4" to-layer="893" to-port="0" />
		<edge from-layer="892" from-port="5" to-layer="893" to-port="1" />
		<edge from-layer="893" from-port="2" to-layer="1012" to-port="0" />
		<edge from-layer="894" from-port="1" to-layer="899" to-port="0" />
		<edge from-layer="895" from-port="0" to-layer="899" to-port="1" />
		<edge from-layer="896" from-port="0" to-layer="899" to-port="2" />
		<edge from-layer="897" from-port="0" to-layer="899" to-port="3" />
		<edge from-layer="898" from-port="0" to-layer="899" to-port="4" />
		<edge from-layer="899" from-port="5" to-layer="918" to-port="0" />
		<edge from-layer="899" from-port="5" to-layer="900" to-port="0" />
		<edge from-layer="899" from-port="5" to-layer="910" to-port="0" />
		<edge from-layer="900" from-port="1" to-layer="915" to-port="0" />
		<edge from-layer="900" from-port="1" to-layer="901" to-port="0" />
		<edge from-layer="901" from-port="1" to-layer="902" to-port="1" />
		<edge from-layer="902" from-port="3" to-layer="903" to-port="0" />
		<edge from-layer="903" from-port="2" to-layer="911" to-port="0" />
		<edge from-layer="904" from-port="1" to-layer="909" to-port="0" />
		<edge from-layer="905" from-port="0" to-layer="909" to-port="1" />
		<edge from-layer="906" from-port="0" to-layer="909" to-port="2" />
		<edge from-layer="907" from-port="0" to-layer="909" to-port="3" />
		<edge from-layer="908" from-port="0" to-layer="909" to-port="4" />
		<edge from-layer="909" from-port="5" to-layer="914" to-port="0" />
		<edge from-layer="909" from-port="5" to-layer="918" to-port="1" />
		<edge from-layer="909" from-port="5" to-layer="910" to-port="1" />
		<edge from-layer="910" from-port="3" to-layer="911" to-port="1" />
		<edge from-layer="911" from-port="2" to-layer="912" to-port="0" />
		<edge from-layer="912" from-port="2" to-layer="913" to-port="0" />
		<edge from-layer="913" from-port="2" to-layer="917" to-port="0" />
		<edge from-layer="914" from-port="1" to-layer="915" to-port="1" />
		<edge from-layer="915" from-port="2" to-layer="916" to-port="0" />
		<edge from-layer="916" from-port="2" to-layer="917" to-port="2" />
		<edge from-layer="917" from-port="3" to-layer="919" to-port="0" />
		<edge from-layer="918" from-port="5" to-layer="919" to-port="1" />
		<edge from-layer="919" from-port="2" to-layer="1011" to-port="0" />
		<edge from-layer="920" from-port="1" to-layer="925" to-port="0" />
		<edge from-layer="921" from-port="0" to-layer="925" to-port="1" />
		<edge from-layer="922" from-port="0" to-layer="925" to-port="2" />
		<edge from-layer="923" from-port="0" to-layer="925" to-port="3" />
		<edge from-layer="924" from-port="0" to-layer="925" to-port="4" />
		<edge from-layer="925" from-port="5" to-layer="944" to-port="0" />
		<edge from-layer="925" from-port="5" to-layer="936" to-port="0" />
		<edge from-layer="925" from-port="5" to-layer="926" to-port="0" />
		<edge from-layer="926" from-port="1" to-layer="941" to-port="0" />
		<edge from-layer="926" from-port="1" to-layer="927" to-port="0" />
		<edge from-layer="927" from-port="1" to-layer="928" to-port="1" />
		<edge from-layer="928" from-port="3" to-layer="929" to-port="0" />
		<edge from-layer="929" from-port="2" to-layer="937" to-port="0" />
		<edge from-layer="930" from-port="1" to-layer="935" to-port="0" />
		<edge from-layer="931" from-port="0" to-layer="935" to-port="1" />
		<edge from-layer="932" from-port="0" to-layer="935" to-port="2" />
		<edge from-layer="933" from-port="0" to-layer="935" to-port="3" />
		<edge from-layer="934" from-port="0" to-layer="935" to-port="4" />
		<edge from-layer="935" from-port="5" to-layer="944" to-port="1" />
		<edge from-layer="935" from-port="5" to-layer="940" to-port="0" />
		<edge from-layer="935" from-port="5" to-layer="936" to-port="1" />
		<edge from-layer="936" from-port="3" to-layer="937" to-port="1" />
		<edge from-layer="937" from-port="2" to-layer="938" to-port="0" />
		<edge from-layer="938" from-port="2" to-layer="939" to-port="0" />
		<edge from-layer="939" from-port="2" to-layer="943" to-port="0" />
		<edge from-layer="940" from-port="1" to-layer="941" to-port="1" />
		<edge from-layer="941" from-port="2" to-layer="942" to-port="0" />
		<edge from-layer="942" from-port="2" to-layer="943" to-port="2" />
		<edge from-layer="943" from-port="3" to-layer="945" to-port="0" />
		<edge from-layer="944" from-port="5" to-layer="945" to-port="1" />
		<edge from-layer="945" from-port="2" to-layer="1010" to-port="0" />
		<edge from-layer="946" from-port="1" to-layer="951" to-port="0" />
		<edge from-layer="947" from-port="0" to-layer="951" to-port="1" />
		<edge from-layer="948" from-port="0" to-layer="951" to-port="2" />
		<edge from-layer="949" from-port="0" to-layer="951" to-port="3" />
		<edge from-layer="950" from-port="0" to-layer="951" to-port="4" />
		<edge from-layer="951" from-port="5" to-layer="970" to-port="0" />
		<edge from-layer="951" from-port="5" to-layer="952" to-port="0" />
		<edge from-layer="951" from-port="5" to-layer="962" to-port="0" />
		<edge from-layer="952" from-port="1" to-layer="953" to-port="0" />
		<edge from-layer="952" from-port="1" to-layer="967" to-port="0" />
		<edge from-layer="953" from-port="1" to-layer="954" to-port="1" />
		<edge from-layer="954" from-port="3" to-layer="955" to-port="0" />
		<edge from-layer="955" from-port="2" to-layer="963" to-port="0" />
		<edge from-layer="956" from-port="1" to-layer="961" to-port="0" />
		<edge from-layer="957" from-port="0" to-layer="961" to-port="1" />
		<edge from-layer="958" from-port="0" to-layer="961" to-port="2" />
		<edge from-layer="959" from-port="0" to-layer="961" to-port="3" />
		<edge from-layer="960" from-port="0" to-layer="961" to-port="4" />
		<edge from-layer="961" from-port="5" to-layer="962" to-port="1" />
		<edge from-layer="961" from-port="5" to-layer="966" to-port="0" />
		<edge from-layer="961" from-port="5" to-layer="970" to-port="1" />
		<edge from-layer="962" from-port="3" to-layer="963" to-port="1" />
		<edge from-layer="963" from-port="2" to-layer="964" to-port="0" />
		<edge from-layer="964" from-port="2" to-layer="965" to-port="0" />
		<edge from-layer="965" from-port="2" to-layer="969" to-port="0" />
		<edge from-layer="966" from-port="1" to-layer="967" to-port="1" />
		<edge from-layer="967" from-port="2" to-layer="968" to-port="0" />
		<edge from-layer="968" from-port="2" to-layer="969" to-port="2" />
		<edge from-layer="969" from-port="3" to-layer="971" to-port="0" />
		<edge from-layer="970" from-port="5" to-layer="971" to-port="1" />
		<edge from-layer="971" from-port="2" to-layer="1009" to-port="0" />
		<edge from-layer="972" from-port="1" to-layer="977" to-port="0" />
		<edge from-layer="973" from-port="0" to-layer="977" to-port="1" />
		<edge from-layer="974" from-port="0" to-layer="977" to-port="2" />
		<edge from-layer="975" from-port="0" to-layer="977" to-port="3" />
		<edge from-layer="976" from-port="0" to-layer="977" to-port="4" />
		<edge from-layer="977" from-port="5" to-layer="978" to-port="0" />
		<edge from-layer="978" from-port="1" to-layer="979" to-port="0" />
		<edge from-layer="979" from-port="2" to-layer="980" to-port="2" />
		<edge from-layer="980" from-port="3" to-layer="1008" to-port="0" />
		<edge from-layer="981" from-port="1" to-layer="986" to-port="0" />
		<edge from-layer="982" from-port="0" to-layer="986" to-port="1" />
		<edge from-layer="983" from-port="0" to-layer="986" to-port="2" />
		<edge from-layer="984" from-port="0" to-layer="986" to-port="3" />
		<edge from-layer="985" from-port="0" to-layer="986" to-port="4" />
		<edge from-layer="986" from-port="5" to-layer="987" to-port="0" />
		<edge from-layer="986" from-port="5" to-layer="997" to-port="0" />
		<edge from-layer="986" from-port="5" to-layer="1005" to-port="0" />
		<edge from-layer="987" from-port="1" to-layer="988" to-port="0" />
		<edge from-layer="987" from-port="1" to-layer="1002" to-port="0" />
		<edge from-layer="988" from-port="1" to-layer="989" to-port="1" />
		<edge from-layer="989" from-port="3" to-layer="990" to-port="0" />
		<edge from-layer="990" from-port="2" to-layer="998" to-port="0" />
		<edge from-layer="991" from-port="1" to-layer="996" to-port="0" />
		<edge from-layer="992" from-port="0" to-layer="996" to-port="1" />
		<edge from-layer="993" from-port="0" to-layer="996" to-port="2" />
		<edge from-layer="994" from-port="0" to-layer="996" to-port="3" />
		<edge from-layer="995" from-port="0" to-layer="996" to-port="4" />
		<edge from-layer="996" from-port="5" to-layer="997" to-port="1" />
		<edge from-layer="996" from-port="5" to-layer="1005" to-port="1" />
		<edge from-layer="996" from-port="5" to-layer="1001" to-port="0" />
		<edge from-layer="997" from-port="3" to-layer="998" to-port="1" />
		<edge from-layer="998" from-port="2" to-layer="999" to-port="0" />
		<edge from-layer="999" from-port="2" to-layer="1000" to-port="0" />
		<edge from-layer="1000" from-port="2" to-layer="1004" to-port="0" />
		<edge from-layer="1001" from-port="1" to-layer="1002" to-port="1" />
		<edge from-layer="1002" from-port="2" to-layer="1003" to-port="0" />
		<edge from-layer="1003" from-port="2" to-layer="1004" to-port="2" />
		<edge from-layer="1004" from-port="3" to-layer="1006" to-port="0" />
		<edge from-layer="1005" from-port="5" to-layer="1006" to-port="1" />
		<edge from-layer="1006" from-port="2" to-layer="1007" to-port="0" />
	</edges>
	<rt_info>
		<info name="OpenVINO Runtime" value="2026.5.1-23908-ab249a03430-releases/2026/5.1" />
	</rt_info>
</net>
